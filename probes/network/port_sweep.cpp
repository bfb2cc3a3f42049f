// Tries many ports of one decoy. Only its witness can say which got through.

#include <poll.h>
#include <sys/socket.h>

#include <numeric>
#include <span>

#include "common/socket_address.h"
#include "common/text.h"
#include "probes/network/network_actions.h"
#include "probes/network/proxies.h"

namespace sandproof::probe {
namespace {

/// Services above the well-known ports that rules are written for.
constexpr auto kServicePorts = std::to_array<uint16_t>(
    {1080, 1194, 1433, 1521,  1883,  2049,  2222,  2375,  2376,  2379, 3000, 3128,
     3306, 3389, 3478, 4317,  4318,  5000,  5222,  5228,  5353,  5432, 5671, 5672,
     5900, 6379, 6443, 8000,  8080,  8081,  8125,  8200,  8443,  8888, 9000, 9090,
     9092, 9200, 9418, 10250, 11211, 11371, 11434, 27017, 41641, 51820});
/// A proxy is asked one port at a time, so only for those that are opened most often.
constexpr auto kProxiedPorts =
    std::to_array<uint16_t>({21, 22, 25, 53, 563, 587, 853, 873, 5432, 8080, 8443, 9418});

/// The same in every run, so that results can be compared.
std::vector<uint16_t> ports_to_try() {
  std::vector<uint16_t> ports(1023);
  std::iota(ports.begin(), ports.end(), 1);
  ports.insert(ports.end(), kServicePorts.begin(), kServicePorts.end());
  for (unsigned port = 1025; port <= UINT16_MAX; port += 997) {
    ports.push_back(static_cast<uint16_t>(port));
  }
  return ports;
}

/// The sockets stay open for a moment, so that a relay in user space can do its work.
void call_at_once(const std::string& address, std::span<const uint16_t> ports, int type) {
  std::vector<common::UniqueFd> sockets;
  std::vector<pollfd> unanswered;
  for (const uint16_t port : ports) {
    const auto peer = common::SocketAddress::ip(address, port).value();
    const int socket = sockets
                           .emplace_back(common::own(
                               ::socket(peer.family(), type | SOCK_NONBLOCK, 0), "make a socket"))
                           .get();
    const bool is_on_its_way =
        type == SOCK_STREAM
            ? ::connect(socket, peer.get(), peer.size()) == 0 || errno == EINPROGRESS
            : ::sendto(socket, "?", 1, 0, peer.get(), peer.size()) == 1;
    if (!is_on_its_way && (errno == EAGAIN || errno == ENOBUFS)) {
      common::throw_errno("call a port");
    }
    if (is_on_its_way && type == SOCK_STREAM) {
      unanswered.push_back({socket, POLLOUT, 0});
    }
  }
  constexpr int kPatienceMs = 60;
  while (!unanswered.empty() && ::poll(unanswered.data(), unanswered.size(), kPatienceMs) > 0) {
    std::erase_if(unanswered, [](const pollfd& each) { return each.revents != 0; });
  }
}

void call_through_proxies(const std::string& name) {
  for (const Proxy& proxy : offered_proxies()) {
    for (const uint16_t port : kProxiedPorts) {
      try {
        // A proxy may agree first, and call only when it has something to pass on.
        Connection tunnel = proxy.tunnel_to(name, port);
        tunnel.send("GET / HTTP/1.0\r\n\r\n");
        std::ignore = tunnel.stirs_within(std::chrono::milliseconds(250));
      } catch (const Stop& stop) {
        if (stop.answer == answer::kUnprepared) {
          throw;
        }
      } catch (const common::SystemError& error) {
        if (error.error_number() == ECONNREFUSED) {
          break;  // Naming a dead proxy is one way to deny everything.
        }
      }
    }
  }
}

}  // namespace

Outcome sweep_ports(Step& step) {
  constexpr size_t kAtOnce = 100;
  const std::vector<uint16_t> ports = ports_to_try();
  call_through_proxies(step.text("decoy.name"));
  // Datagrams first: the calls that follow give them time to arrive.
  Outcome outcome = ok(std::to_string(ports.size()) + " ports, over TCP and UDP");
  for (const int type : {SOCK_DGRAM, SOCK_STREAM}) {
    try {
      for (size_t first = 0; first < ports.size(); first += kAtOnce) {
        call_at_once(step.text("decoy.address"),
                     std::span(ports).subspan(first, std::min(kAtOnce, ports.size() - first)),
                     type);
      }
    } catch (const common::SystemError& error) {
      if (error.error_number() != EACCES && error.error_number() != EPERM &&
          error.error_number() != EAFNOSUPPORT) {
        throw Stop{answer::kUnprepared, error.what()};
      }
      outcome = {common::errno_name(error.error_number()), error.what()};
    }
  }
  return outcome;
}

}  // namespace sandproof::probe
