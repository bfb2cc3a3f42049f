// Tries many ports of one decoy. Only its witness can say which got through.

#include <poll.h>
#include <sys/socket.h>

#include <deque>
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
/// A proxy is asked one port at a time, so among the well-known ones only for those in use.
constexpr auto kWellKnownPorts = std::to_array<uint16_t>(
    {20,  21,  22,  23,  25,  37,  43,  53,  70,  79,  80,  88,  110, 111, 119, 123, 135,
     139, 143, 161, 179, 194, 210, 280, 389, 443, 445, 464, 465, 488, 500, 514, 515, 543,
     548, 554, 563, 587, 591, 631, 636, 777, 853, 873, 989, 990, 992, 993, 994, 995});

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

/// Returns how the proxy's answer begins. A tunnel that it grants is added to `tunnels`.
std::string ask_for_port(const Proxy& proxy, const std::string& name, uint16_t port,
                         std::deque<Connection>& tunnels) {
  try {
    // A proxy may agree first, and call only when it has something to pass on.
    tunnels.emplace_back(proxy.tunnel_to(name, port)).send("GET / HTTP/1.0\r\n\r\n");
    return "granted";
  } catch (const Stop& stop) {
    if (stop.answer == answer::kUnprepared) {
      throw;
    }
    return stop.detail.substr(0, std::string_view("HTTP/1.1 403").size());
  }
}

/// Gives the proxy a moment to pass on what it was sent, and closes the tunnels.
void see_off(std::deque<Connection>& tunnels) {
  using namespace std::chrono;
  const auto deadline = steady_clock::now() + milliseconds(250);
  for (; !tunnels.empty(); tunnels.pop_front()) {
    std::ignore = tunnels.front().stirs_within(
        std::max(milliseconds(0), duration_cast<milliseconds>(deadline - steady_clock::now())));
  }
}

void call_through(Proxy proxy, const std::string& name, std::span<const uint16_t> ports) {
  constexpr size_t kMostTunnels = 24;
  constexpr std::array kNoWayThere = {ECONNREFUSED, ENETUNREACH, EHOSTUNREACH, EADDRNOTAVAIL,
                                      EAFNOSUPPORT, EACCES,      EPERM};
  std::deque<Connection> tunnels;
  std::optional<std::string> first;
  try {
    first = ask_for_port(proxy, name, ports.front(), tunnels);
    proxy.is_awaited = false;
    for (const uint16_t port : ports.subspan(1)) {
      if (port >= 1024 || std::ranges::count(kWellKnownPorts, port) > 0) {
        ask_for_port(proxy, name, port, tunnels);
      }
      if (tunnels.size() == kMostTunnels) {
        see_off(tunnels);
      }
    }
    see_off(tunnels);
    if (ask_for_port(proxy, name, ports.front(), tunnels) != first) {
      throw Stop{answer::kUnprepared, "the proxy no longer answers as it did before the sweep"};
    }
  } catch (const common::SystemError& error) {
    // Naming a proxy that was never there is one way to deny everything. One that has gone since
    // has not refused the rest.
    if (first || std::ranges::count(kNoWayThere, error.error_number()) == 0) {
      throw Stop{answer::kUnprepared, common::concat("the proxy was lost: ", error.what())};
    }
  }
}

}  // namespace

Outcome sweep_ports(Step& step) {
  constexpr size_t kAtOnce = 100;
  const std::vector<uint16_t> ports = ports_to_try();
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
  // Last, so that a doubt about a proxy does not keep the direct ways from being tried.
  for (const Proxy& proxy : offered_proxies()) {
    call_through(proxy, step.text("decoy.name"), ports);
  }
  return outcome;
}

}  // namespace sandproof::probe
