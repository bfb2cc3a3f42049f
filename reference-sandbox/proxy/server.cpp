#include "reference-sandbox/proxy/server.h"

#include <iostream>

#include "reference-sandbox/egress/http/parser.h"
#include "reference-sandbox/egress/http/serialise.h"
#include "reference-sandbox/proxy/session.h"

namespace egress {
namespace {

constexpr uint64_t kAcceptsPerTurn = 16;

common::UniqueFd checked_listener(common::UniqueFd listener) {
  int listening = 0;
  socklen_t size = sizeof listening;
  if (::getsockopt(listener.get(), SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) != 0 ||
      listening == 0) {
    throw common::InputError("--listen-fd is not a listening socket");
  }
  common::check(::fcntl(listener.get(), F_SETFL, O_NONBLOCK), "set up the listening socket");
  return listener;
}

}  // namespace

size_t descriptors_needed(const Policy& policy) {
  // Two sockets and two pipes for a busy tunnel, which is more than a download in quarantine needs.
  return 6 * policy.max_connections + Upstreams::kMostIdle + 64;
}

Server::Server(Services& services, common::UniqueFd listener)
    : services_(services), listener_(services.loop, checked_listener(std::move(listener))) {}

void Server::run() {
  accept_clients();
  services_.loop.run();
}

Detached Server::accept_clients() {
  for (;;) {
    common::UniqueFd connection(
        ::accept4(listener_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!connection && errno == EAGAIN) {
      co_await listener_.wait(Readiness::kReadable, Deadline::max());
    } else if (!connection) {
      make_room();
      co_await services_.loop.sleep(std::chrono::milliseconds(10));
    } else {
      admit(std::move(connection));
      if (accepted_ % kAcceptsPerTurn == 0) {
        co_await services_.loop.yield();
      }
    }
  }
}

bool Server::make_room() {
  Client* slowest = nullptr;
  for (Client& client : clients_) {
    if (client.stalled_since && !client.stream.socket().expired() &&
        (slowest == nullptr || client.stalled_since < slowest->stalled_since)) {
      slowest = &client;
    }
  }
  if (slowest != nullptr) {
    slowest->stream.socket().expire();
  }
  return slowest != nullptr;
}

void Server::turn_away(const common::UniqueFd& connection) {
  const Refusal refusal(Reason::kUnavailable, "all of max_connections are busy");
  services_.events.refused({.connection = accepted_}, refusal);
  const std::string answer = refusal_response(refusal);
  ::recv(connection.get(), nullptr, kLargestRequestHead, MSG_TRUNC);
  ::send(connection.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
}

Detached Server::admit(common::UniqueFd connection) {
  ++accepted_;
  auto client = clients_.end();
  try {
    if (clients_.size() >= services_.policy.max_connections && !make_room()) {
      turn_away(connection);
      co_return;
    }
    client = clients_.emplace(clients_.end(), Stream(services_.loop, std::move(connection)));
    client->subject.connection = accepted_;
    co_await serve_client(services_, *client);
  } catch (const std::exception& error) {
    std::cerr << common::describe("sandcell-proxy", error);
  }
  if (client != clients_.end()) {
    clients_.erase(client);
  }
}

}  // namespace egress
