#include "reference-sandbox/egress/upstreams.h"

#include <algorithm>

#include "common/text.h"
#include "reference-sandbox/egress/http/parser.h"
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

Task<> open_tunnel(Stream& stream, const UpstreamProxy& proxy, const Endpoint& target,
                   Clock::duration patience) {
  const std::string authority =
      common::concat(target.host.in_url(), ":", std::to_string(target.port));
  const std::string request = common::concat(
      "CONNECT ", authority, " HTTP/1.1\r\nHost: ", authority, "\r\n", proxy.authorization, "\r\n");
  Io result = co_await stream.write(request, patience);
  Message response;
  const auto parser = Parser::create(Parser::Kind::kResponseToHead, response);
  for (const Deadline deadline = after(patience); result == Io::kDone && !parser->has_head();) {
    result = co_await stream.fill(deadline);
    stream.consume(parser->feed(stream.buffered()));
  }
  if (response.status / 100 != 2 || !stream.buffered().empty()) {
    throw Refusal(Reason::kUpstream,
                  parser->has_head()
                      ? "the upstream proxy answered with status " + std::to_string(response.status)
                      : "the upstream proxy gave no answer");
  }
}

}  // namespace

Task<std::vector<Candidate>> Upstreams::addresses_of(const Host& host) {
  try {
    co_return co_await resolver_.resolve(host);
  } catch (const Refusal&) {
    if (policy_.proxy_for(host) == nullptr) {
      throw;
    }
  }
  co_return std::vector<Candidate>();
}

Task<std::unique_ptr<Upstream>> Upstreams::dial(const Origin& origin,
                                                const std::vector<Candidate>& addresses,
                                                uint16_t port) {
  const Deadline deadline = after(policy_.timeouts.connect);
  std::unique_ptr<Upstream> upstream;
  int error = EHOSTUNREACH;
  for (size_t index = 0; index < addresses.size() && error != 0; ++index) {
    sockaddr_storage address{};
    const socklen_t size = addresses[index].address.to_socket_address(port, address);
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
    throw Refusal(
        error == ETIMEDOUT ? Reason::kUpstreamTimeout : Reason::kUpstream,
        common::concat(
            "cannot connect to the ",
            policy_.proxy_for(origin.endpoint.host) != nullptr ? "upstream proxy: " : "host: ",
            common::errno_name(error)));
  }
  co_return std::move(upstream);
}

Task<std::unique_ptr<Upstream>> Upstreams::connect(const Origin& origin,
                                                   const std::vector<Candidate>& addresses,
                                                   Use use) {
  std::unique_ptr<Upstream> upstream;
  if (const UpstreamProxy* proxy = policy_.proxy_for(origin.endpoint.host)) {
    const std::vector<Candidate> own = co_await resolver_.resolve(proxy->endpoint.host);
    upstream = co_await dial(origin, own, proxy->endpoint.port);
    upstream->peer = addresses.empty() ? std::nullopt : std::optional(addresses.front());
    // Such proxies seldom allow a tunnel to port 80, so plain requests are handed over as they are.
    if (origin.tls || use == Use::kOpaque) {
      co_await open_tunnel(upstream->stream, *proxy, origin.endpoint, policy_.timeouts.connect);
    }
  } else {
    upstream = co_await dial(origin, addresses, origin.endpoint.port);
  }
  if (origin.tls) {
    Owned<SSL> session = trust_.session_for(origin.endpoint.host);
    const Io result =
        co_await upstream->stream.start_tls(std::move(session), after(policy_.timeouts.connect));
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
