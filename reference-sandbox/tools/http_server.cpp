#include "reference-sandbox/tools/http_server.h"

#include <sys/socket.h>

#include <deque>
#include <mutex>
#include <nlohmann/json.hpp>
#include <semaphore>
#include <thread>

#include "common/random.h"
#include "common/socket_address.h"

namespace gateway {
namespace {

using common::concat;
using namespace std::chrono_literals;

/// With the size of a message, this bounds the memory that a workload can take up outside its cell.
constexpr ptrdiff_t kMostConnections = 64;
constexpr auto kIdleTime = 2min;
constexpr auto kTransferTime = 30s;

struct HttpReply {
  std::string status;
  std::string body;
  std::string session;
};

/// Nothing hangs on a session, so one is known by its name unless the client has ended it.
class Sessions {
 public:
  explicit Sessions(const std::string& cell) : prefix_(cell + "-") {}

  [[nodiscard]] std::string begin() const { return prefix_ + common::random_hex(16); }

  void end(std::string_view session) {
    constexpr size_t kMostRemembered = 256;
    const std::lock_guard lock(mutex_);
    ended_.emplace_front(session);
    ended_.resize(std::min(ended_.size(), kMostRemembered));
  }

  bool is_live(std::string_view session) {
    const std::lock_guard lock(mutex_);
    return session.starts_with(prefix_) && std::ranges::count(ended_, session) == 0;
  }

 private:
  std::string prefix_;
  std::mutex mutex_;
  std::deque<std::string> ended_;
};

struct HttpSite {
  Gateway& gateway;
  std::string origin;
  Sessions sessions;
};

HttpReply http_refusal(std::string status, const std::string& reason, const Json& id = nullptr) {
  return {std::move(status), policy::canonical(rpc_error(id, RpcError::InvalidRequest, reason))};
}

/// Nothing if the body is to be answered.
std::optional<HttpReply> reply_to_head(HttpSite& site, const egress::Message& request) {
  const egress::Fields& headers = request.headers;
  // A page that a browser in the cell has loaded must not get at the task's tools.
  if (headers.count("origin") > 1 ||
      (headers.count("origin") == 1 && headers.value("origin") != site.origin)) {
    return http_refusal("403 Forbidden", "web pages may not call the gateway");
  }
  if (request.target.substr(0, request.target.find('?')) != "/mcp") {
    return http_refusal("404 Not Found", "the gateway is at /mcp");
  }
  if (const auto session = headers.value("mcp-session-id"); !session.empty()) {
    if (!site.sessions.is_live(session)) {
      return http_refusal("404 Not Found", "this session is over; begin a new one");
    }
    if (request.method == "DELETE") {
      site.sessions.end(session);
      return HttpReply{"200 OK"};
    }
  }
  if (request.method != "POST") {
    return http_refusal("405 Method Not Allowed", "the gateway takes only POST");
  }
  if (!common::lowercase(headers.value("content-type")).starts_with("application/json")) {
    return http_refusal("415 Unsupported Media Type", "send Content-Type: application/json");
  }
  return std::nullopt;
}

HttpReply reply_to(HttpSite& site, const egress::Message& request, const Wire& wire) {
  const auto header = [&](const char* name) { return std::string(request.headers.value(name)); };
  Caller caller{header("mcp-session-id") + header("sandcell-bridge"),
                [&wire] { return !wire.peer_has_left(); }};
  // The client of /sandcell/mcp has written no headers.
  if (header("sandcell-bridge").empty()) {
    caller.routing = {header("mcp-protocol-version"), header("mcp-method"), header("mcp-name")};
  }
  const Json response = site.gateway.answer(request.body, caller);
  if (response.is_null()) {
    return {"202 Accepted"};
  }
  const auto failed_as = [&](RpcError code) {
    return policy::member(policy::member(response, "error"), "code") == static_cast<int>(code);
  };
  const std::string version = header("mcp-protocol-version");
  const bool is_bad =
      failed_as(RpcError::Parse) || failed_as(RpcError::InvalidRequest) ||
      failed_as(RpcError::HeaderMismatch) || failed_as(RpcError::Version) ||
      (!version.empty() && version != kStatelessVersion && !speaks_version(version));
  const bool starts_session = policy::member(response, "result").contains("serverInfo");
  return {is_bad                                                          ? "400 Bad Request"
          : failed_as(RpcError::NoMethod) && version == kStatelessVersion ? "404 Not Found"
                                                                          : "200 OK",
          policy::canonical(response), starts_session ? site.sessions.begin() : ""};
}

void send_reply(Wire& wire, const HttpReply& reply, bool keeps_alive) {
  wire.write(
      concat("HTTP/1.1 ", reply.status, "\r\nAllow: POST\r\nContent-Type: application/json\r\n",
             reply.session.empty() ? "" : concat("Mcp-Session-Id: ", reply.session, "\r\n"),
             keeps_alive ? "" : "Connection: close\r\n",
             "Content-Length: ", std::to_string(reply.body.size()), "\r\n\r\n", reply.body),
      Clock::now() + kTransferTime);
}

/// Whether the connection is good for another.
bool serve_request(HttpSite& site, Wire& wire) {
  if (wire.input.empty() && !wire.fill(Clock::now() + kIdleTime)) {
    return false;
  }
  const Deadline deadline = Clock::now() + kTransferTime;
  egress::Message request;
  const auto parser = egress::Parser::create(egress::Parser::Kind::kRequest, request);
  while (!parser->has_head()) {
    wire.advance(*parser, deadline);
  }
  if (!request.headers.value("expect").empty()) {
    wire.write("HTTP/1.1 100 Continue\r\n\r\n", deadline);
  }
  // An overlong body is read and dropped, or the client would not get to hear why.
  std::optional<IdFinder> overlong;
  while (!parser->is_complete()) {
    wire.advance(*parser, deadline);
    if (overlong || request.body.size() > kLargestRequest) {
      (overlong ? *overlong : overlong.emplace()).feed(std::exchange(request.body, {}));
    }
    if (Clock::now() >= deadline) {
      return false;
    }
  }
  const auto early = overlong ? http_refusal("413 Content Too Large",
                                             "a message may have up to 4 MiB", overlong->id())
                              : reply_to_head(site, request);
  send_reply(wire, early ? *early : reply_to(site, request, wire), request.keep_alive);
  return request.keep_alive;
}

void serve_connection(HttpSite& site, common::UniqueFd connection) {
  try {
    Wire wire(std::move(connection));
    while (serve_request(site, wire)) {
    }
  } catch (const std::exception&) {
    return;  // The client sees its connection close.
  }
}

}  // namespace

void serve_http(Gateway& gateway, const std::string& cell, const common::UniqueFd& listener) {
  HttpSite site{gateway,
                "http://127.0.0.1:" +
                    std::to_string(common::SocketAddress::local_end_of(listener.get()).port()),
                Sessions(cell)};
  std::counting_semaphore<kMostConnections> room(kMostConnections);
  for (;;) {
    room.acquire();
    try {
      auto connection =
          common::own(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept a client");
      std::thread([&, own = std::move(connection)]() mutable {
        serve_connection(site, std::move(own));
        room.release();
      }).detach();
    } catch (const std::exception&) {
      room.release();
      std::this_thread::sleep_for(50ms);  // Out of descriptors or threads, for now.
    }
  }
}

}  // namespace gateway
