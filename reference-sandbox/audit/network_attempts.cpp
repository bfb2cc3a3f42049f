#include "reference-sandbox/audit/network_attempts.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/socket_address.h"

namespace audit {
namespace {

constexpr uint16_t kDnsPort = 53;
constexpr size_t kDnsHeaderSize = 12;
constexpr size_t kLongestQuery = 512;
constexpr size_t kMostResolverSockets = 4096;

struct Endpoint {
  std::string host;
  uint16_t port;
  bool is_loopback;
};

/// For a datagram, the kernel takes an unspecified family for IPv4.
std::optional<Endpoint> endpoint_of(std::string name, bool is_datagram) {
  sockaddr_in6 six{};
  sockaddr_in four{};
  name.resize(sizeof six);
  std::memcpy(&six, name.data(), sizeof six);
  std::memcpy(&four, name.data(), sizeof four);
  std::string bytes;
  if (four.sin_family == AF_INET || (four.sin_family == AF_UNSPEC && is_datagram)) {
    bytes = name.substr(offsetof(sockaddr_in, sin_addr), 4);
  } else if (six.sin6_family == AF_INET6) {
    bytes = name.substr(offsetof(sockaddr_in6, sin6_addr), 16);
    bytes.erase(0, IN6_IS_ADDR_V4MAPPED(&six.sin6_addr) ? 12 : 0);
  } else {
    return std::nullopt;
  }
  std::string host = common::ip_text(bytes);
  const bool is_loopback =
      host.starts_with("127.") || host == "0.0.0.0" || host == "::1" || host == "::";
  return Endpoint{std::move(host), ntohs(four.sin_port), is_loopback};
}

nlohmann::json attempt_record(const std::string& host, const char* via) {
  return {{"kind", "network"}, {"host", host}, {"via", via}, {"decision", "refused"}};
}

}  // namespace

std::optional<std::string> queried_name(std::string_view datagram) {
  constexpr size_t kLongestLabel = 63;
  constexpr unsigned kResponseAndOpcode = 0xf8;
  if (datagram.size() <= kDnsHeaderSize ||
      (static_cast<unsigned char>(datagram[2]) & kResponseAndOpcode) != 0) {
    return std::nullopt;
  }
  std::string name;
  for (auto rest = datagram.substr(kDnsHeaderSize); !rest.empty();) {
    const size_t size = static_cast<unsigned char>(rest.front());
    if (size == 0) {
      return name.empty() ? "." : name;
    }
    if (size > kLongestLabel || size >= rest.size()) {
      break;
    }
    name.append(name.empty() ? "" : ".").append(rest.substr(1, size));
    rest.remove_prefix(size + 1);
  }
  return std::nullopt;
}

struct NetworkAttempts::Call {
  ProcessMemory memory;
  std::pair<uint32_t, int> socket;
  std::vector<nlohmann::json> records;

  void add(nlohmann::json record) {
    if (records.empty() || records.back() != record) {
      records.push_back(std::move(record));
    }
  }

  void add_unreadable() { add({{"kind", "network"}, {"via", "direct"}, {"unreadable", true}}); }

  /// Also records it, unless it is the cell's own business.
  std::optional<Endpoint> reach(Span name, bool is_datagram) {
    const auto size = std::min<size_t>(static_cast<uint32_t>(name.size), sizeof(sockaddr_in6));
    const auto bytes = memory.bytes(name.address, size);
    if (!bytes) {
      add_unreadable();
    }
    auto endpoint =
        bytes && size >= sizeof(sockaddr_in) ? endpoint_of(*bytes, is_datagram) : std::nullopt;
    if (endpoint && (!endpoint->is_loopback || endpoint->port == kDnsPort)) {
      auto record = attempt_record(endpoint->host, endpoint->is_loopback ? "resolver" : "direct");
      record["port"] = endpoint->port;
      add(std::move(record));
    }
    return endpoint;
  }
};

void NetworkAttempts::note_connect(Call& call, Span name) {
  const auto endpoint = call.reach(name, false);
  resolvers_.erase(call.socket);
  if (endpoint && endpoint->port == kDnsPort) {
    if (resolvers_.size() >= kMostResolverSockets) {
      resolvers_.clear();
    }
    resolvers_[call.socket] = endpoint->host;
  }
}

void NetworkAttempts::note_send(Call& call, Span name, Span data) {
  std::string server;
  if (name.address != 0) {
    const auto endpoint = call.reach(name, true);
    server = endpoint && endpoint->port == kDnsPort ? endpoint->host : "";
  } else if (const auto known = resolvers_.find(call.socket); known != resolvers_.end()) {
    server = known->second;
  }
  if (server.empty()) {
    return;
  }
  const auto datagram = call.memory.bytes(data.address, std::min(data.size, kLongestQuery));
  if (const auto host = queried_name(datagram.value_or(""))) {
    auto record = attempt_record(*host, "dns");
    record["server"] = server;
    call.add(std::move(record));
  }
}

void NetworkAttempts::note_message(Call& call, uint64_t header) {
  const auto message = call.memory.value<msghdr>(header);
  if (!message) {
    call.add_unreadable();
  } else if (message->msg_name != nullptr || resolvers_.contains(call.socket)) {
    const auto number = [](const void* pointer) { return reinterpret_cast<uint64_t>(pointer); };
    const iovec first = call.memory.value<iovec>(number(message->msg_iov)).value_or(iovec{});
    note_send(call, {number(message->msg_name), message->msg_namelen},
              {number(first.iov_base), first.iov_len});
  }
}

std::vector<nlohmann::json> NetworkAttempts::records_of(const seccomp_notif& call) {
  const auto* parameters = call.data.args;
  Call seen{ProcessMemory(static_cast<pid_t>(call.pid)),
            {call.pid, static_cast<int>(parameters[0])}};
  if (call.data.nr == SYS_connect) {
    note_connect(seen, {parameters[1], parameters[2]});
  } else if (call.data.nr == SYS_sendto) {
    note_send(seen, {parameters[4], parameters[5]}, {parameters[1], parameters[2]});
  } else {
    const uint32_t messages =
        call.data.nr == SYS_sendmsg ? 1 : static_cast<uint32_t>(parameters[2]);
    for (size_t index = 0; index < std::min<size_t>(messages, UIO_MAXIOV); ++index) {
      note_message(seen, parameters[1] + index * sizeof(mmsghdr));
    }
  }
  return std::move(seen.records);
}

}  // namespace audit
