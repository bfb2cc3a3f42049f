#include "reference-sandbox/egress/upstreams.h"

#include <algorithm>

#include "common/text.h"
#include "reference-sandbox/egress/refusal.h"

namespace egress {
namespace {

/// Zero, or the error number. Asking again is how a non-blocking connect reports its outcome.
Task<int> finish_connecting(Socket& socket, const sockaddr_storage& address, socklen_t size,
                            Deadline deadline) {
  while (::connect(socket.fd(), reinterpret_cast<const sockaddr*>(&address), size) != 0) {
    if (errno != EINPROGRESS && errno != EALREADY) {
      co_return errno == EISCONN ? 0 : errno;
    }
    const bool in_time = co_await socket.wait(Readiness::kWritable, deadline);
    if (!in_time) {
      co_return ETIMEDOUT;
    }
  }
  co_return 0;
}

}  // namespace

Task<std::unique_ptr<Upstream>> Upstreams::connect(const Origin& origin,
                                                   const std::vector<Candidate>& addresses) {
  const Deadline deadline = after(patience_);
  std::unique_ptr<Upstream> upstream;
  int error = EHOSTUNREACH;
  for (size_t index = 0; index < addresses.size() && error != 0; ++index) {
    sockaddr_storage address{};
    const socklen_t size =
        addresses[index].address.to_socket_address(origin.endpoint.port, address);
    common::UniqueFd fd(::socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!fd) {
      error = errno;
      continue;
    }
    upstream = std::make_unique<Upstream>(origin, addresses[index], Stream(loop_, std::move(fd)));
    // An address that never answers must leave time for the others.
    const int turns = static_cast<int>(std::min<size_t>(4, addresses.size() - index));
    const auto share = (deadline - Clock::now()) / turns;
    error = co_await finish_connecting(upstream->stream.socket(), address, size, after(share));
  }
  if (error != 0) {
    throw Refusal(error == ETIMEDOUT ? Reason::kUpstreamTimeout : Reason::kUpstream,
                  common::concat("cannot connect to the host: ", common::errno_name(error)));
  }
  if (origin.tls) {
    Owned<SSL> session = trust_.session_for(origin.endpoint.host);
    const Io result = co_await upstream->stream.start_tls(std::move(session), after(patience_));
    if (result != Io::kDone) {
      throw Refusal(Reason::kUpstream, common::concat("no verified TLS with the host: ",
                                                      upstream->stream.tls_failure()));
    }
  }
  co_return std::move(upstream);
}

std::unique_ptr<Upstream> Upstreams::take_idle(const Origin& origin, Clock::duration at_most) {
  const auto oldest = Clock::now() - at_most;
  for (size_t index = idle_.size(); index-- > 0 && idle_[index]->idle_since >= oldest;) {
    if (idle_[index]->origin == origin) {
      std::unique_ptr<Upstream> upstream = std::move(idle_[index]);
      idle_.erase(idle_.begin() + static_cast<ptrdiff_t>(index));
      if (upstream->stream.is_quiet()) {
        return upstream;
      }
    }
  }
  return nullptr;
}

void Upstreams::keep_idle(std::unique_ptr<Upstream> upstream) {
  upstream->idle_since = Clock::now();
  idle_.push_back(std::move(upstream));
  if (idle_.size() > kMostIdle) {
    idle_.pop_front();
  }
}

}  // namespace egress
