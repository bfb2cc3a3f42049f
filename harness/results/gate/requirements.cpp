#include <algorithm>

#include "harness/results/gate/rulings.h"
#include "reports/gate_wording.h"
#include "reports/readiness.h"
#include "reports/wording.h"

namespace sandproof::gating {
namespace {

using common::concat;

/// "ISO-2 (failed)".
std::string with_status(const Readiness& readiness, const std::string& id, const Policy& policy) {
  const AssessedItem* item = find_item(readiness, id);
  if (item == nullptr) {
    return id + " (unknown)";
  }
  return concat(id, " (",
                common::name_of(policy.needs_attestations ? item->status : item->technical_status),
                ")");
}

void rule_on_phase(const Readiness& readiness, const Policy& policy,
                   std::vector<GateRuling>& rulings) {
  const std::string subject = "phase " + std::to_string(policy.phase);
  std::vector<std::string> lacking;
  std::string history;
  for (size_t index = 0; index < policy.phase; ++index) {
    const Phase& phase = readiness.phases.at(index);
    for (const std::string& id : blockers_of(
             phase, readiness,
             policy.needs_attestations ? Counting::with_attestations : Counting::technical)) {
      lacking.push_back(with_status(readiness, id, policy));
    }
    if (lacks_history(readiness, phase)) {
      history = concat("It needs ", phase.needs_history, ". ", history_in_words(readiness));
    }
  }
  if (!lacking.empty()) {
    rulings.push_back({GateTopic::requirement, subject, GateEffect::blocks,
                       concat("It is blocked by ", common::join(lacking, ", "), ".")});
  }
  if (!history.empty()) {
    rulings.push_back({GateTopic::history, "history for " + subject, GateEffect::blocks, history});
  }
}

}  // namespace

std::vector<GateRuling> rule_on_requirements(const Results& results, const Policy& policy) {
  std::vector<GateRuling> rulings;
  const Readiness& readiness = results.readiness;
  rule_on_phase(readiness, policy, rulings);
  for (const std::string& id : policy.items) {
    const AssessedItem* item = find_item(readiness, id);
    if (item == nullptr ||
        !(policy.needs_attestations ? holds_in_full(*item) : holds_technically(*item))) {
      rulings.push_back(
          {GateTopic::requirement, "item " + id, GateEffect::blocks,
           concat(with_status(readiness, id, policy), ": ", item != nullptr ? item->reason : "")});
    }
  }
  for (const std::string& suite : policy.suites) {
    if (const size_t untried = std::ranges::count(results.left_out, suite, &CheckInfo::suite);
        untried > 0) {
      rulings.push_back({GateTopic::requirement, "suite " + suite, GateEffect::blocks,
                         concat("This run left out ", counted(untried, "check"), " of it.")});
    }
  }
  if (is_one_of_shards(results.run)) {
    for (GateRuling& ruling : rulings) {
      ruling.effect = GateEffect::no_answer;
      ruling.reason = "One shard cannot show it; give the gate file to sandproof merge.";
    }
  }
  return rulings;
}

}  // namespace sandproof::gating
