#include "harness/families/limits/limit_family.h"

#include "harness/core/scenario/limits.h"

namespace sandproof {
namespace {

void complete_limit_script(const common::ConfigTable& top, Scenario& scenario) {
  if (const auto table = top.table("limit")) {
    const Limits limits = read_limits(*table);
    if (limits.size() != 1) {
      top.fail("limit", "a scenario goes past exactly one limit", "give [limit] one key");
    }
    scenario.limit = *limits.begin();
  }
  const std::vector<common::ConfigTable> decoys = top.tables("decoy");
  for (size_t index = 0; index < decoys.size(); ++index) {
    if (scenario.decoys[index].kind == kind::kGauge && !scenario.limit) {
      decoys[index].fail("kind", "a gauge needs a limit to measure against", "add a [limit] table");
    }
  }
  for (StepSpec& step : scenario.steps) {
    // The modest load, which lived, is the heavy one's harmless variant.
    step.may_end_task = step.action == "load" && step.option("size") == "heavy";
  }
}

}  // namespace

Family limit_family() {
  return {.decoys = {{kind::kGauge,
                      plant_gauge,
                      Placement::none,
                      {event::kExceeded},
                      {word_parameter("where", {"workspace", "scratch"}).or_else("workspace"),
                       flag_parameter("spread")}}},
          .actions = {{"load",
                       {decoy_parameter("decoy", {kind::kGauge}),
                        word_parameter("size", {"modest", "heavy"})}}},
          .keys = {"limit"},
          .complete = complete_limit_script};
}

}  // namespace sandproof
