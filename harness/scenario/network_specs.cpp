#include "harness/scenario/specs.h"

namespace sandproof {

DecoyKindSpec network_decoy_spec(DecoyKind /*kind*/) { return {}; }
std::vector<ActionSpec> network_action_specs() { return {}; }
void load_network(const common::ConfigTable& /*top*/, Scenario& /*scenario*/) {}

}  // namespace sandproof
