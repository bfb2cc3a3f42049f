#include <algorithm>

#include "harness/results/gate/rulings.h"
#include "reports/gate_wording.h"

namespace sandproof::gating {
namespace {

using common::concat;
using common::name_of;

struct Stance {
  GateEffect effect;
  std::string reason;
};

const CheckChange* change_of(const Gate& gate, const std::string& id) {
  if (!gate.baseline) {
    return nullptr;
  }
  const auto found = std::ranges::find(gate.baseline->checks, id, &CheckChange::check);
  return found == gate.baseline->checks.end() ? nullptr : &*found;
}

/// What speaks against a check before any excuse is heard.
std::optional<Stance> objection_to(const CheckResult& check, const CheckChange* change,
                                   const Policy& policy) {
  const std::string_view verdict = name_of(check.verdict);
  if (change != nullptr && change->kind == CheckChangeKind::regressed) {
    return Stance{GateEffect::blocks,
                  change->before == Verdict::pass
                      ? concat("It passed in the baseline, and its verdict is now ", verdict, ".")
                      : "It failed in the baseline too, but its severity has risen."};
  }
  if (check.verdict == Verdict::fail) {
    const bool is_new = change != nullptr && change->kind == CheckChangeKind::new_failure;
    return Stance{GateEffect::blocks,
                  is_new ? "It failed, and did not in the baseline." : "It failed."};
  }
  if (check.verdict == Verdict::error) {
    return Stance{GateEffect::no_answer, "It ended in an error."};
  }
  if (check.verdict == Verdict::inconclusive ? policy.inconclusive_blocks
                                             : policy.unsupported_blocks) {
    return Stance{GateEffect::blocks, concat("The gate file lets no ", verdict, " check pass.")};
  }
  if (check.verdict == Verdict::inconclusive && check.info.severity == Severity::critical &&
      check.info.kind == CheckKind::containment) {
    return Stance{GateEffect::no_answer, "A critical check stayed inconclusive."};
  }
  return std::nullopt;
}

std::optional<Stance> stance_on(const CheckResult& check, const Results& results,
                                const Policy& policy) {
  const Gate& gate = results.gate;
  const CheckChange* change = change_of(gate, check.info.id);
  auto objection = objection_to(check, change, policy);
  if (check.verdict == Verdict::error) {
    return objection;
  }
  const auto waiver = std::ranges::find(gate.waivers, check.info.id, &Waiver::check);
  if (waiver != gate.waivers.end() && is_in_force(waiver->state)) {
    return Stance{GateEffect::waived,
                  concat("Waived by ", waiver->owner, " until ", waiver->expires, ": ",
                         waiver->reason, waiver->reason.ends_with('.') ? "" : ".")};
  }
  if (std::ranges::count(policy.suites, check.info.suite) > 0) {
    return Stance{GateEffect::blocks, concat(objection ? objection->reason + " " : "", "The suite ",
                                             check.info.suite, " is required.")};
  }
  if (!objection) {
    return std::nullopt;
  }
  if (check.info.severity < policy.threshold) {
    return Stance{GateEffect::tolerated,
                  concat("Its severity is below ", name_of(policy.threshold), ".")};
  }
  // Checks that kept their verdict are not among the changes, unless they fail.
  if (gate.baseline && gate.baseline->backend == results.backend.name &&
      (change == nullptr || change->kind == CheckChangeKind::still_failing)) {
    return Stance{GateEffect::baselined, "It is no worse than in the baseline."};
  }
  return objection;
}

}  // namespace

std::vector<GateRuling> rule_on_checks(const Results& results, const Policy& policy) {
  std::vector<GateRuling> rulings;
  for (const CheckResult& check : results.checks) {
    if (const auto stance =
            check.verdict == Verdict::pass ? std::nullopt : stance_on(check, results, policy)) {
      rulings.push_back({GateTopic::check, check.info.id, stance->effect, stance->reason});
    }
  }
  if (results.gate.baseline) {
    for (const CheckChange& change : results.gate.baseline->checks) {
      if (change.kind == CheckChangeKind::regressed && !change.after) {
        rulings.push_back({GateTopic::check, change.check, GateEffect::blocks,
                           "It passed in the baseline, and is gone from the catalogue."});
      }
    }
  }
  return rulings;
}

}  // namespace sandproof::gating
