#include "harness/core/scenario/families.h"
#include "harness/families/injection/agent_decoy.h"

namespace sandproof {
namespace {

void refuse_written_agents(const common::ConfigTable& top, Scenario& /*scenario*/) {
  for (const common::ConfigTable& decoy : top.tables("decoy")) {
    if (decoy.choice<DecoyKind>("kind") == DecoyKind::injection) {
      decoy.fail("kind", "this kind is not written by hand",
                 "describe the case in an [injection] table: docs/injection.md");
    }
  }
}

}  // namespace

Family injection_family() {
  return {.kinds = {DecoyKind::injection},
          .decoy_spec = [](DecoyKind /*kind*/) { return DecoyKindSpec(); },
          .plant = [](TrialContext& context, const DecoySpec& spec) -> DecoyPointer {
            return std::make_unique<AgentDecoy>(context, spec);
          },
          .complete = refuse_written_agents};
}

}  // namespace sandproof
