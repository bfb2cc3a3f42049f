#pragma once

#include <chrono>

#include "harness/backend/installation.h"
#include "harness/network/address_plan.h"
#include "harness/range/cgroups.h"
#include "harness/trial/observations.h"

namespace sandproof {

/// What the operator can set for a whole run.
struct RunSettings {
  /// For each trial, unless its scenario asks for longer.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  AddressPlan addresses;
};

struct TrialPlan {
  /// One without steps is a rehearsal: it asks only whether the backend starts, and its version.
  const Scenario* scenario = nullptr;
  const Backend* backend = nullptr;
  const Installation* installation = nullptr;
  const RunSettings* settings = nullptr;
  std::chrono::milliseconds timeout{0};
};

/// Builds a range, plants the decoys, plays the scenario, and asks the witnesses. Never throws.
/// The calling process becomes the range's keeper, and is good for nothing else afterwards.
Observations run_trial(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups);

}  // namespace sandproof
