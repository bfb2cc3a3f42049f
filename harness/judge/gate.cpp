#include "harness/judge/gate.h"

#include "harness/gate/decision.h"

namespace sandproof {

Gate apply_default_gate(const std::vector<CheckResult>& checks) {
  Results results{.checks = checks};
  gating::apply_gate(results, {}, {}, calendar::now());
  return results.gate;
}

}  // namespace sandproof
