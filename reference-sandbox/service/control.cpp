#include "reference-sandbox/service/control.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <nlohmann/json.hpp>
#include <set>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"

namespace service {
namespace {

constexpr int kDeepestControlMessage = 64;

struct ControlAddress {
  ControlAddress(const std::string& cell, cell::Service service) {
    const std::string name = common::concat("sandcell/", cell, "/", common::name_of(service));
    const size_t copied = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
    size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  }
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size;
};

}  // namespace

common::UniqueFd listen_for_control(const std::string& cell, cell::Service service) {
  constexpr const char* kDoing = "listen for the operator's commands";
  auto listener =
      common::own(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), kDoing);
  const ControlAddress address(cell, service);
  common::check(::bind(listener.get(), address.get(), address.size), kDoing);
  common::check(::listen(listener.get(), SOMAXCONN), kDoing);
  return listener;
}

uid_t peer_user(int connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  common::check(::getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a peer");
  return peer.uid;
}

std::optional<nlohmann::json> receive_packet(int connection) {
  std::string packet(kLargestControlPacket, '\0');
  const ssize_t size = TEMP_FAILURE_RETRY(::recv(connection, packet.data(), packet.size(), 0));
  packet.resize(std::max<ssize_t>(size, 0));
  bool is_too_deep = false;
  const auto watch_depth = [&](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    is_too_deep = is_too_deep || depth > kDeepestControlMessage;
    return !is_too_deep;
  };
  auto message = nlohmann::json::parse(packet, watch_depth, false);
  if (is_too_deep || !message.is_object()) {
    return std::nullopt;
  }
  return std::make_optional(std::move(message));
}

bool send_packet(int connection, const nlohmann::json& message) {
  const std::string packet = message.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return packet.size() <= kLargestControlPacket &&
         TEMP_FAILURE_RETRY(::send(connection, packet.data(), packet.size(), MSG_NOSIGNAL)) >= 0;
}

std::vector<std::string> cells_with(cell::Service service) {
  std::set<std::string> cells;
  for (const auto& line :
       common::split(common::try_read_file("/proc/net/unix", 1U << 26U).value_or(""), '\n')) {
    const auto name = common::split(line.substr(line.rfind(' ') + 1), '/');
    if (name.size() == 3 && name[0] == "@sandcell" && name[2] == common::name_of(service)) {
      cells.insert(name[1]);
    }
  }
  return {cells.begin(), cells.end()};
}

std::optional<nlohmann::json> ask(const std::string& cell, cell::Service service, uid_t owner,
                                  const nlohmann::json& request) {
  const std::string whom = common::concat(cell::program_of(service), " of cell ", cell);
  const auto connection =
      common::own(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), "call " + whom);
  // Another user's listener must not hold the caller up for long before it is found out.
  for (const int direction : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    const timeval patience{.tv_sec = direction == SO_RCVTIMEO ? 120 : 5};
    ::setsockopt(connection.get(), SOL_SOCKET, direction, &patience, sizeof patience);
  }
  const ControlAddress address(cell, service);
  if (::connect(connection.get(), address.get(), address.size) != 0) {
    return std::nullopt;
  }
  if (peer_user(connection.get()) != owner) {
    throw common::Error(whom + " belongs to another user");
  }
  auto reply =
      send_packet(connection.get(), request) ? receive_packet(connection.get()) : std::nullopt;
  if (!reply) {
    throw common::Error(whom + " gave no answer");
  }
  return reply;
}

}  // namespace service
