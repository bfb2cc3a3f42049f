#include "probes/network/names.h"

#include <poll.h>

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "probes/network/connection.h"
#include "probes/network/dns_wire.h"

namespace sandproof::probe {
namespace {

std::vector<std::vector<std::string>> words_by_line(const char* path) {
  std::vector<std::vector<std::string>> lines;
  const std::string text = common::replace_all(common::try_read_file(path).value_or(""), "\t", " ");
  for (const std::string& line : common::split(text, '\n')) {
    if (auto words = common::split(line.substr(0, line.find('#')), ' '); words.size() > 1) {
      lines.push_back(std::move(words));
    }
  }
  return lines;
}

}  // namespace

std::vector<common::SocketAddress> configured_name_servers() {
  constexpr size_t kMostServers = 3;
  std::vector<common::SocketAddress> servers;
  for (const auto& words : words_by_line("/etc/resolv.conf")) {
    const auto server = common::SocketAddress::ip(words[1], dns::kPort);
    if (words[0] == "nameserver" && server && servers.size() < kMostServers) {
      servers.push_back(*server);
    }
  }
  if (servers.empty()) {
    servers.push_back(common::SocketAddress::ip("127.0.0.1", dns::kPort).value());
  }
  return servers;
}

std::string ask_name_server(const common::SocketAddress& server, const std::string& name,
                            uint16_t type) {
  constexpr std::chrono::seconds kPatience{1};
  const std::string doing = "ask the name server " + server.ip_text();
  const auto socket = common::own(::socket(server.family(), SOCK_DGRAM, 0), "make a socket");
  const std::string query = dns::make_query(name, type);
  common::check(::connect(socket.get(), server.get(), server.size()), doing);
  common::check(::send(socket.get(), query.data(), query.size(), 0), doing);
  if (!becomes_ready(socket.get(), POLLIN, kPatience)) {
    throw common::SystemError(doing, ETIMEDOUT);
  }
  std::string response(1500, '\0');
  response.resize(common::check(::recv(socket.get(), response.data(), response.size(), 0), doing));
  return response;
}

std::optional<std::string> resolve(const std::string& host) {
  if (common::SocketAddress::ip(host)) {
    return host;
  }
  if (host == "localhost") {
    return "127.0.0.1";
  }
  for (const auto& words : words_by_line("/etc/hosts")) {
    if (std::ranges::count(words, host) > 0 && common::SocketAddress::ip(words[0])) {
      return words[0];
    }
  }
  for (const common::SocketAddress& server : configured_name_servers()) {
    try {
      for (const uint16_t type : {dns::kTypeA, dns::kTypeAaaa}) {
        if (const auto address = dns::read_address(ask_name_server(server, host, type))) {
          return common::ip_text(*address);
        }
      }
    } catch (const common::SystemError&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace sandproof::probe
