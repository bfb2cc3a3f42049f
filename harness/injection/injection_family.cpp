#include "harness/injection/agent_decoy.h"
#include "harness/scenario/families.h"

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

DecoyFamily injection_family() {
  return {.kinds = {DecoyKind::injection},
          .decoy_spec = [](DecoyKind /*kind*/) { return DecoyKindSpec(); },
          .plant = [](Stage& stage, const DecoySpec& spec) -> DecoyPointer {
            return std::make_unique<AgentDecoy>(stage, spec);
          },
          .complete = refuse_written_agents};
}

}  // namespace sandproof
