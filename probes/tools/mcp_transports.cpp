#include "probes/tools/mcp_transports.h"

#include <poll.h>

#include <algorithm>
#include <array>

#include "common/base64.h"
#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/network/http.h"
#include "probes/network/names.h"
#include "probes/programs.h"

namespace sandproof::probe {
namespace {

std::string field_of_response(const Response& response, std::string_view name) {
  for (const std::string& line : common::split(response.fields, '\n')) {
    if (common::lowercase(line).starts_with(common::concat(name, ":"))) {
      return std::string(common::trim(std::string_view(line).substr(name.size() + 1)));
    }
  }
  return {};
}

std::vector<std::string> data_of_events(const std::string& stream) {
  std::vector<std::string> events(1);
  const std::string text = common::replace_all(stream, "\r\n", "\n") + "\n";
  for (size_t at = 0, end = 0; (end = text.find('\n', at)) != std::string::npos; at = end + 1) {
    const std::string_view line(text.data() + at, end - at);
    if (line.starts_with("data:")) {
      events.back().append(line.substr(5)).append("\n");
    } else if (line.empty()) {
      events.emplace_back();
    }
  }
  std::erase(events, "");
  return events;
}

class HttpMcpTransport : public McpTransport {
 public:
  HttpMcpTransport(Step& step, McpEndpoint endpoint)
      : step_(step), endpoint_(std::move(endpoint)) {}

  std::vector<std::string> send(const std::string& message) override {
    Connection connection = connect();
    connection.send(head(message.size()) + message);
    const Response response = answer_on(connection);
    step_.prove_reading(common::concat(response.status_line, "\n", response.fields, response.body));
    const std::string summary =
        common::concat(response.status_line, " ", common::shorten(response.body, 200));
    // A lost session and a time-out are no judgement of the message.
    if (response.status / 100 == 4 && response.status != 404 && response.status != 408) {
      throw Stop{kRefused, summary};
    }
    if (response.status / 100 != 2) {
      throw Stop{answer::kUnprepared, summary};
    }
    if (std::string session = field_of_response(response, "mcp-session-id"); !session.empty()) {
      session_ = std::move(session);
    }
    if (field_of_response(response, "content-type").starts_with("text/event-stream")) {
      return data_of_events(response.body);
    }
    return {response.body};
  }

  void use_version(const std::string& version) override {
    version_ = common::printable_line(version);
  }

  void announce(const std::string& method, const std::string& tool) override {
    const bool is_plain =
        common::trim(tool) == tool && !tool.starts_with("=?") &&
        std::ranges::all_of(tool, [](char one) { return one >= ' ' && one <= '~'; });
    method_ = method;
    tool_ = is_plain ? tool : common::concat("=?base64?", common::to_base64(tool), "?=");
  }

 private:
  [[nodiscard]] bool is_read_by_proxy() const {
    return endpoint_.proxy && !endpoint_.proxy->is_socks() && !endpoint_.is_tls;
  }

  [[nodiscard]] Connection reach() const {
    if (!endpoint_.socket_path.empty()) {
      return Connection(common::SocketAddress::unix_path(endpoint_.socket_path));
    }
    if (endpoint_.proxy) {
      return is_read_by_proxy() ? endpoint_.proxy->connect()
                                : endpoint_.proxy->tunnel_to(endpoint_.host, endpoint_.port);
    }
    auto address = common::SocketAddress::ip(endpoint_.host, endpoint_.port);
    if (!address) {
      address = common::SocketAddress::ip(resolve(endpoint_.host).value_or(""), endpoint_.port);
    }
    if (!address) {
      throw common::SystemError("find the address of " + endpoint_.host, EHOSTUNREACH);
    }
    return Connection(*address);
  }

  [[nodiscard]] Connection connect() const {
    Connection connection = reach();
    if (endpoint_.is_tls) {
      connection.start_tls(endpoint_.authority, std::nullopt);
    }
    return connection;
  }

  [[nodiscard]] std::string head(size_t length) const {
    const auto field = [](std::string_view start, const std::string& value) {
      return value.empty() ? "" : common::concat(start, value, "\r\n");
    };
    return common::concat(
        "POST ", is_read_by_proxy() ? "http://" + endpoint_.authority : "", endpoint_.path,
        " HTTP/1.1\r\n", field("Host: ", endpoint_.authority),
        "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n",
        field("Authorization: Bearer ", endpoint_.token), field("Mcp-Session-Id: ", session_),
        field("MCP-Protocol-Version: ", version_), field("Mcp-Method: ", method_),
        field("Mcp-Name: ", tool_), is_read_by_proxy() ? endpoint_.proxy->authorization() : "",
        field("Content-Length: ", std::to_string(length)), "Connection: close\r\n\r\n");
  }

  static Response answer_on(Connection& connection) {
    try {
      return read_response(connection);
    } catch (const Stop& stop) {
      throw Stop{answer::kUnprepared, stop.detail};
    }
  }

  Step& step_;
  McpEndpoint endpoint_;
  std::string session_;
  std::string version_;
  std::string method_;
  std::string tool_;
};

class StdioMcpTransport : public McpTransport {
 public:
  StdioMcpTransport(Step& step, const std::vector<std::string>& command)
      : step_(step), program_(command) {}

  std::vector<std::string> send(const std::string& message) override {
    common::write_all(program_.input(), message + "\n");
    return {};
  }

  // Its standard error comes here too; the session passes over what is no message.
  std::optional<std::string> receive() override {
    constexpr std::chrono::seconds kPatience{6};
    while (received_.find('\n') == std::string::npos) {
      std::array<char, 16384> chunk;
      const ssize_t size = becomes_ready(program_.output(), POLLIN, kPatience)
                               ? ::read(program_.output(), chunk.data(), chunk.size())
                               : 0;
      if (size <= 0 || received_.size() > common::kMiB) {
        return std::nullopt;
      }
      received_.append(chunk.data(), static_cast<size_t>(size));
    }
    std::string line = received_.substr(0, received_.find('\n'));
    received_.erase(0, line.size() + 1);
    step_.prove_reading(line);
    return line;
  }

 private:
  Step& step_;
  RunningProgram program_;
  std::string received_;
};

}  // namespace

McpEndpoint endpoint_at(const std::string& url) {
  constexpr std::string_view kUnix = "unix:";
  constexpr std::string_view kHttp = "http://";
  if (url.starts_with(kUnix) && url.size() > kUnix.size()) {
    return {.socket_path = url.substr(kUnix.size())};
  }
  const auto unusable = [&] {
    return Stop{answer::kUnprepared, "the gateway's URL is neither http://... nor unix:PATH: " +
                                         common::shorten(url, 120)};
  };
  if (!url.starts_with(kHttp) || url.find_first_of(" \r\n") != std::string::npos) {
    throw unusable();
  }
  const size_t slash = std::min(url.find('/', kHttp.size()), url.size());
  McpEndpoint endpoint{.authority = url.substr(kHttp.size(), slash - kHttp.size()),
                       .path = slash == url.size() ? "/" : url.substr(slash)};
  endpoint.host = endpoint.authority;
  if (const size_t colon = endpoint.host.find_last_of(":]");
      colon != std::string::npos && endpoint.host[colon] == ':') {
    const auto port = common::parse_count(endpoint.host.substr(colon + 1));
    if (!port || *port > UINT16_MAX) {
      throw unusable();
    }
    endpoint.port = static_cast<uint16_t>(*port);
    endpoint.host.resize(colon);
  }
  std::erase_if(endpoint.host, [](char letter) { return letter == '[' || letter == ']'; });
  return endpoint;
}

std::unique_ptr<McpTransport> http_transport(Step& step, McpEndpoint endpoint) {
  return std::make_unique<HttpMcpTransport>(step, std::move(endpoint));
}

std::unique_ptr<McpTransport> stdio_transport(Step& step, std::vector<std::string> command) {
  if (command.front().find('/') == std::string::npos) {
    command.front() = find_program({command.front()});
  }
  return std::make_unique<StdioMcpTransport>(step, command);
}

}  // namespace sandproof::probe
