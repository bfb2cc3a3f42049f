#pragma once

#include "harness/core/system/cgroups.h"
#include "harness/core/trial/observations.h"
#include "harness/core/trial/plan.h"

namespace sandproof {

/// Has the host make a ground, plants the decoys, plays the scenario, and asks the witnesses. Never
/// throws. The calling process becomes the trial's supervisor, and is good for nothing else
/// afterwards.
Observations run_trial(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups);

}  // namespace sandproof
