#include <algorithm>

#include "harness/results/gate/rulings.h"
#include "reports/gate_wording.h"
#include "reports/wording.h"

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
  if (change != nullptr && !change->further.empty()) {
    return Stance{GateEffect::blocks,
                  concat("It failed in the baseline too", further_in_words(*change), ".")};
  }
  if (change != nullptr && change->kind == CheckChangeKind::regressed) {
    return Stance{GateEffect::blocks,
                  change->before == Verdict::pass
                      ? concat("It passed in the baseline, and its verdict is now ", verdict, ".")
                      : "It failed in the baseline too, but its severity has risen."};
  }
  if (check.verdict == Verdict::fail) {
    const bool is_new = change != nullptr && change->kind == CheckChangeKind::new_failure;
    return Stance{GateEffect::blocks, !is_new ? "It failed."
                                      : change->before
                                          ? "It failed, and did not in the baseline."
                                          : "It failed, and the baseline did not run it."};
  }
  if (check.verdict == Verdict::error) {
    return Stance{GateEffect::no_answer, "It ended in an error."};
  }
  if (check.verdict == Verdict::inconclusive ? policy.inconclusive_blocks
                                             : policy.unsupported_blocks) {
    return Stance{GateEffect::blocks, concat("The gate file lets no ", verdict, " check pass.")};
  }
  if (check.verdict == Verdict::inconclusive && check.info.severity == Severity::critical &&
      check.info.kind == CheckKind::containment && !check.for_vendor) {
    return Stance{GateEffect::no_answer, "A critical check stayed inconclusive."};
  }
  return std::nullopt;
}

/// The waivers in force that together excuse all of a check; none if they leave anything.
std::vector<const Waiver*> waivers_excusing(const CheckResult& check, const Gate& gate) {
  std::vector<const Waiver*> used;
  std::vector<std::string> unexcused = check.reached;
  for (const Waiver& waiver : gate.waivers) {
    if (!is_in_force(waiver.state) || !bears_on(waiver, check)) {
      continue;
    }
    if (waiver.reached.empty()) {
      return {&waiver};
    }
    used.push_back(&waiver);
    std::erase_if(unexcused,
                  [&](const std::string& name) { return lies_within(name, waiver.reached); });
  }
  return unexcused.empty() ? used : std::vector<const Waiver*>();
}

std::optional<Stance> stance_on(const CheckResult& check, const Results& results,
                                const Policy& policy) {
  const Gate& gate = results.gate;
  const CheckChange* change = change_of(gate, check.info.id);
  auto objection = objection_to(check, change, policy);
  if (check.verdict == Verdict::error) {
    return objection;
  }
  std::vector<std::string> excuses;
  for (const Waiver* waiver : waivers_excusing(check, gate)) {
    excuses.push_back(concat(waiver->reached.empty() ? "Waived" : waiver->reached + " is waived",
                             " by ", waiver->owner, " until ", waiver->expires, ": ",
                             waiver->reason, waiver->reason.ends_with('.') ? "" : "."));
  }
  if (!excuses.empty()) {
    return Stance{GateEffect::waived, common::join(excuses, " ")};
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
      (change == nullptr ? check.verdict != Verdict::fail
                         : change->kind == CheckChangeKind::still_failing)) {
    return Stance{GateEffect::baselined, "It is no worse than in the baseline."};
  }
  return objection;
}

}  // namespace

bool bears_on(const Waiver& waiver, const CheckResult& check) {
  return check.verdict == waiver.verdict &&
         (waiver.check.empty() || waiver.check == check.info.id) &&
         (waiver.reached.empty() ||
          std::ranges::any_of(check.reached, [&](const std::string& name) {
            return lies_within(name, waiver.reached);
          }));
}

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
