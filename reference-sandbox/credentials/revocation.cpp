#include "reference-sandbox/credentials/revocation.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <iostream>
#include <nlohmann/json.hpp>

#include "reference-sandbox/service/control.h"

namespace credentials {
namespace {

bool has_packet(int connection) {
  pollfd readable{.fd = connection, .events = POLLIN};
  return ::poll(&readable, 1, 0) > 0;
}

void carry_out_revocation(int connection, Broker& broker, egress::EventLog& events) {
  auto request = service::receive_packet(connection);
  if (!request || (*request)["op"] != "revoke") {
    return;
  }
  broker.revoke();
  nlohmann::json reply{{"revoked", nlohmann::json::array()}};
  for (const Credential& credential : broker.credentials()) {
    reply["revoked"].push_back(credential.name);
    events.revoked(credential.name, credential.destination.host);
  }
  service::send_packet(connection, reply);
}

}  // namespace

RevocationListener::RevocationListener(egress::EventLoop& loop, common::UniqueFd listener,
                                       Broker& broker, egress::EventLog& events)
    : listener_(loop, std::move(listener)), broker_(broker), events_(events), owner_(::geteuid()) {}

egress::Detached RevocationListener::serve() {
  for (;;) {
    common::UniqueFd connection(
        ::accept4(listener_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (connection) {
      answer(std::move(connection));
      co_await listener_.loop().yield();
    } else if (errno == EAGAIN) {
      co_await listener_.wait(egress::Readiness::kReadable, egress::Deadline::max());
    } else {
      co_await listener_.loop().sleep(std::chrono::milliseconds(10));
    }
  }
}

egress::Detached RevocationListener::answer(common::UniqueFd connection) {
  try {
    if (service::peer_user(connection.get()) != owner_) {
      co_return;
    }
    egress::Socket caller(listener_.loop(), std::move(connection));
    const egress::Deadline deadline = egress::after(std::chrono::seconds(30));
    for (bool in_time = true; in_time && !has_packet(caller.fd());) {
      in_time = co_await caller.wait(egress::Readiness::kReadable, deadline);
    }
    carry_out_revocation(caller.fd(), broker_, events_);
  } catch (const std::exception& error) {
    std::cerr << common::describe("sandcell-proxy", error);
  }
}

}  // namespace credentials
