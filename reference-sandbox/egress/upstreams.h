#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "reference-sandbox/egress/http/destination.h"
#include "reference-sandbox/egress/io/stream.h"
#include "reference-sandbox/egress/rules/decide.h"
#include "reference-sandbox/egress/tls/trust.h"

namespace egress {

struct Upstream {
  Origin origin;
  Candidate peer;
  Stream stream;
  Clock::time_point idle_since;
};

/// Makes the connections that leave the machine, and keeps idle ones for the next request.
class Upstreams {
 public:
  static constexpr size_t kMostIdle = 128;

  Upstreams(EventLoop& loop, const Policy& policy)
      : loop_(loop), patience_(policy.timeouts.connect), trust_(policy.upstream_roots) {}

  /// To the first of the checked addresses that answers, with verified TLS if the origin has it.
  /// Throws a Refusal if that fails.
  Task<std::unique_ptr<Upstream>> connect(const Origin& origin,
                                          const std::vector<Candidate>& addresses);

  /// A connection that has been idle for at most that long, or null.
  std::unique_ptr<Upstream> take_idle(const Origin& origin, Clock::duration at_most);
  void keep_idle(std::unique_ptr<Upstream> upstream);

 private:
  EventLoop& loop_;
  Clock::duration patience_;
  UpstreamTrust trust_;
  std::deque<std::unique_ptr<Upstream>> idle_;
};

}  // namespace egress
