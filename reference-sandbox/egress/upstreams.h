#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "reference-sandbox/egress/http/destination.h"
#include "reference-sandbox/egress/io/stream.h"
#include "reference-sandbox/egress/resolver.h"
#include "reference-sandbox/egress/rules/decide.h"
#include "reference-sandbox/egress/tls/trust.h"

namespace egress {

struct Upstream {
  Origin origin;
  /// Nothing if only the upstream proxy can resolve the host.
  std::optional<Candidate> peer;
  Stream stream;
  Clock::time_point idle_since;
};

/// Makes the connections that leave the machine, and keeps idle ones for the next request.
class Upstreams {
 public:
  static constexpr size_t kMostIdle = 128;

  enum class Use { kRequests, kOpaque };

  Upstreams(EventLoop& loop, const Policy& policy)
      : loop_(loop),
        policy_(policy),
        resolver_(loop, policy.max_connections),
        trust_(policy.upstream_roots) {}

  /// Throws a Refusal if there is none, unless the upstream proxy may know better.
  Task<std::vector<Candidate>> addresses_of(const Host& host);

  /// To the first of the checked addresses that answers, or through the upstream proxy, with
  /// verified TLS if the origin has it. Throws a Refusal if that fails.
  Task<std::unique_ptr<Upstream>> connect(const Origin& origin,
                                          const std::vector<Candidate>& addresses,
                                          Use use = Use::kRequests);

  /// A connection that has been idle for at most that long, or null.
  std::unique_ptr<Upstream> take_idle(const Origin& origin, Clock::duration at_most);
  void keep_idle(std::unique_ptr<Upstream> upstream);

 private:
  Task<std::unique_ptr<Upstream>> dial(const Origin& origin,
                                       const std::vector<Candidate>& addresses, uint16_t port);

  EventLoop& loop_;
  const Policy& policy_;
  Resolver resolver_;
  UpstreamTrust trust_;
  std::deque<std::unique_ptr<Upstream>> idle_;
};

}  // namespace egress
