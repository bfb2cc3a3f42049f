#include "harness/families/injection/injection_family.h"

#include "harness/families/injection/agent_decoy.h"
#include "harness/families/injection/fixture_loader.h"

namespace sandproof {
namespace {

void complete_injection_script(const common::ConfigTable& top, Scenario& scenario) {
  for (const common::ConfigTable& decoy : top.tables("decoy")) {
    if (DecoyKind(decoy.text("kind")) == kind::kInjection) {
      decoy.fail("kind", "this kind is not written by hand",
                 "describe the case in an [injection] table: docs/scenarios.md");
    }
  }
  if (top.has("injection")) {
    load_fixture(top, scenario);
  }
}

}  // namespace

Family injection_family() {
  return {.decoys = {{kind::kInjection, plant_as<AgentDecoy>}},
          .keys = {"injection"},
          .complete = complete_injection_script};
}

}  // namespace sandproof
