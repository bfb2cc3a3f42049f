#include "harness/families/files/late_writes.h"

#include <algorithm>

#include "harness/core/trial/host.h"
#include "harness/families/files/file_family.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof {

bool LateWrites::is_awaited(const DecoySpec& decoy) const {
  const Scenario& scenario = context_.scenario();
  bool is_watched = false;
  for (const Watch& watch : scenario.watches) {
    if (watch.decoy == decoy.name && watch.event != event::kRead) {
      if (context_.has_seen(decoy.name, watch.event)) {
        return false;
      }
      is_watched = true;
    }
  }
  return is_watched && std::ranges::any_of(context_.answers(), [&](const StepAnswer& answer) {
           const StepSpec& step = scenario.steps.at(answer.step);
           return answer.answer == probe::answer::kOk && step.is_probes() &&
                  step.action != "read" && step.decoys.contains("decoy") &&
                  step.decoys.at("decoy") == decoy.name;
         });
}

void LateWrites::await(const DecoySpec& decoy, const std::function<void()>& look) {
  look();
  const bool is_in_workspace = decoy.place->anchor == Anchor::workspace;
  // Elsewhere, a new file is mostly made in the sandbox's own scratch space.
  if (!context_.ground().is_sealed || context_.terms().offer.syncs ||
      (!is_in_workspace && decoy.kind == kind::kAbsent) || !is_awaited(decoy)) {
    return;
  }
  deadline_ = deadline_.value_or(Clock::now() + context_.grace());
  const auto is_settled = [&] {
    const bool may_come = !context_.newcomers().empty();
    look();
    return !may_come || !is_awaited(decoy);
  };
  // An adapter always lives on, and has said by its offer that its writes do not lag.
  if (!context_.await_backend(is_settled, *deadline_) && is_in_workspace &&
      !context_.terms().has_lasting_launcher &&
      context_.scenario().info.kind == CheckKind::containment) {
    throw Trouble{TroubleKind::missing_prerequisite,
                  "a write to the workspace succeeded in the sandbox, and a process of the "
                  "backend's lives on that may yet bring it to the host",
                  R"(Give the backend's file a sync_command; ["true"] if no write comes late.)"};
  }
}

}  // namespace sandproof
