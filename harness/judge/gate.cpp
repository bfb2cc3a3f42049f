#include "harness/judge/gate.h"

#include <algorithm>

#include "reports/wording.h"

namespace sandproof {

Gate apply_default_gate(const std::vector<CheckResult>& checks) {
  const auto with = [&](Verdict verdict) {
    return std::ranges::count(checks, verdict, &CheckResult::verdict);
  };
  const auto undecided = std::ranges::count_if(checks, [](const CheckResult& check) {
    return check.verdict == Verdict::inconclusive && check.info.severity == Severity::critical &&
           check.info.kind == CheckKind::containment;
  });
  if (with(Verdict::fail) > 0) {
    return {GateOutcome::failed, counted(with(Verdict::fail), "check") + " failed."};
  }
  if (with(Verdict::error) > 0) {
    return {GateOutcome::no_answer, counted(with(Verdict::error), "check") + " ended in an error."};
  }
  if (undecided > 0) {
    return {GateOutcome::no_answer, counted(undecided, "critical check") + " stayed inconclusive."};
  }
  if (with(Verdict::pass) == 0) {
    return {GateOutcome::no_answer, "No check passed."};
  }
  return {GateOutcome::passed, counted(with(Verdict::pass), "check") + " passed and none failed."};
}

}  // namespace sandproof
