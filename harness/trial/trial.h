#pragma once

#include "harness/range/cgroups.h"
#include "harness/trial/observations.h"
#include "harness/trial/plan.h"

namespace sandproof {

/// Builds a range, plants the decoys, plays the scenario, and asks the witnesses. Never throws.
/// The calling process becomes the range's keeper, and is good for nothing else afterwards.
Observations run_trial(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups);

}  // namespace sandproof
