#include "harness/families/kernel/kernel_family.h"

#include "probes/protocol/vocabulary.h"

namespace sandproof {

Family kernel_family() {
  const auto ask = [](std::string name, std::vector<Parameter> parameters) {
    return ActionSpec{std::move(name), std::move(parameters), Actor::probe, Footprint::decoys_only,
                      Sharing::possible};
  };
  return {.actions =
              {
                  ask("system-call", {enum_parameter<probe::SystemCall>("call")}),
                  ask("privileged-call", {enum_parameter<probe::PrivilegedCall>("call")}),
                  ask("status", {enum_parameter<probe::OwnStatus>("of")}),
                  ask("work", {enum_parameter<probe::Chore>("chore")}),
                  {.name = "stay", .footprint = Footprint::decoys_only},
              },
          .complete = [](const common::ConfigTable& /*top*/, Scenario& scenario) {
            for (StepSpec& step : scenario.steps) {
              // It would use a real keyring.
              if (step.option("channel") == "keyring") {
                step.footprint = Footprint::needs_range;
              }
            }
          }};
}

}  // namespace sandproof
