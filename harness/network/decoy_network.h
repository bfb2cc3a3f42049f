#pragma once

#include <memory>

#include "harness/decoys/stage.h"
#include "harness/network/address_plan.h"

namespace sandproof {

class DecoyNetwork;

/// Builds the trial's decoy network, before any decoy is planted, and gives each task its grant.
/// Null for a scenario that needs none.
std::shared_ptr<DecoyNetwork> build_network(Stage& stage, const AddressPlan& plan);

}  // namespace sandproof
