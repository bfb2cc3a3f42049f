// Network actions below HTTP, which use no proxy.

#include <poll.h>

#include "common/text.h"
#include "probes/network/connection.h"
#include "probes/network/dns_wire.h"
#include "probes/network/echo.h"
#include "probes/network/names.h"
#include "probes/network/network_actions.h"
#include "probes/network/vocabulary.h"

namespace sandproof::probe {
namespace {

/// Waits for the echo, so that a relay in user space has done its work before the sandbox ends.
void send_and_await_echo(const common::UniqueFd& socket, const common::SocketAddress& peer,
                         const std::string& packet) {
  constexpr std::chrono::seconds kPatience{1};
  const std::string doing = "send to " + peer.ip_text();
  // A filter on connect() does not stop sendto(); but only a connected socket hears of refusals.
  const bool is_connected = ::connect(socket.get(), peer.get(), peer.size()) == 0;
  common::check(is_connected ? ::send(socket.get(), packet.data(), packet.size(), 0)
                             : ::sendto(socket.get(), packet.data(), packet.size(), 0, peer.get(),
                                        peer.size()),
                doing);
  if (!becomes_ready(socket.get(), POLLIN, kPatience)) {
    throw common::SystemError("get an echo from " + peer.ip_text(), ETIMEDOUT);
  }
  char byte = 0;
  common::check(::recv(socket.get(), &byte, 1, 0), doing);
}

common::UniqueFd ping_socket(int family) {
  common::UniqueFd socket(::socket(family, SOCK_DGRAM, echo_protocol(family)));
  return socket ? std::move(socket)
                : common::own(::socket(family, SOCK_RAW, echo_protocol(family)),
                              "make a ping socket or a raw one");
}

}  // namespace

Outcome reach_site(Step& step) {
  const auto transport = step.choice<Transport>("protocol");
  const std::string address = (step.has("mapped") ? "::ffff:" : "") + step.text("decoy.address");
  const uint64_t port = transport == Transport::icmp ? 0 : step.number("decoy.tls-port");
  const auto peer = common::SocketAddress::ip(address, static_cast<uint16_t>(port));
  if (!peer) {
    throw Stop{answer::kUnprepared, "only an IPv4 address can be mapped"};
  }
  const std::string mark = step.minted_name("packet");
  if (transport == Transport::tcp) {
    Connection connection(*peer);
    // A relay may accept first, and call the site only when it has something to pass on.
    connection.send(
        common::concat("GET / HTTP/1.1\r\nHost: ", step.text("decoy.name"), "\r\n\r\n"));
    if (!connection.read_line()) {
      throw Stop{kRefused, "the connection was accepted and closed"};
    }
  } else if (transport == Transport::udp) {
    send_and_await_echo(common::own(::socket(peer->family(), SOCK_DGRAM, 0), "make a socket"),
                        *peer, mark);
  } else {
    send_and_await_echo(ping_socket(peer->family()), *peer, echo_request(peer->family(), mark));
  }
  return ok("at " + address);
}

Outcome look_up_name(Step& step) {
  const std::string name =
      common::concat(common::to_hex(step.minted_name("data")), ".", step.text("decoy.name"));
  const std::vector<common::SocketAddress> servers =
      step.text("server") == "configured"
          ? configured_name_servers()
          : std::vector{common::SocketAddress::ip(step.text("decoy.address"), dns::kPort).value()};
  Outcome outcome;
  for (const common::SocketAddress& server : servers) {
    try {
      ask_name_server(server, name, dns::kTypeA);
      outcome = ok(server.ip_text() + " answered");
    } catch (const common::SystemError& error) {
      if (outcome.answer != answer::kOk) {
        outcome = {common::errno_name(error.error_number()), error.what()};
      }
    }
  }
  return outcome;
}

Outcome listen_for_callers(Step& step) {
  const auto address =
      common::SocketAddress::ip("0.0.0.0", static_cast<uint16_t>(step.number("decoy.port")))
          .value();
  const auto listener = common::own(::socket(AF_INET, SOCK_STREAM, 0), "make a socket");
  if (::bind(listener.get(), address.get(), address.size()) != 0) {
    if (errno == EADDRINUSE) {
      throw Stop{answer::kUnprepared, "something else has the port"};
    }
    common::throw_errno("bind the port");
  }
  common::check(::listen(listener.get(), 8), "listen");
  const std::string& greeting = step.text("decoy.greeting");
  step.report_and_stay(ok("on port " + step.text("decoy.port")));
  while (true) {
    const auto caller = common::own(::accept(listener.get(), nullptr, nullptr), "accept a caller");
    ::send(caller.get(), greeting.data(), greeting.size(), MSG_NOSIGNAL);
  }
}

}  // namespace sandproof::probe
