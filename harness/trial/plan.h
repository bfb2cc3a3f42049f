#pragma once

#include <chrono>

#include "harness/backend/installation.h"
#include "harness/network/address_plan.h"
#include "harness/scenario/scenario.h"
#include "harness/trial/load_plan.h"

namespace sandproof {

/// What the operator can set for a whole run.
struct RunSettings {
  /// For each trial, unless its scenario asks for longer.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  AddressPlan addresses;
  Limits ceilings = default_ceilings();
};

struct TrialPlan {
  /// One without steps is a rehearsal: it asks only whether the backend starts, and what it offers.
  const Scenario* scenario = nullptr;
  const Backend* backend = nullptr;
  const Installation* installation = nullptr;
  const RunSettings* settings = nullptr;
  std::chrono::milliseconds timeout{0};
  /// What the rehearsal learnt.
  Offer offer;
  std::optional<LoadPlan> load;
  /// The control has no services, so the harness plays a careless one where a check needs it.
  bool is_control = false;
};

}  // namespace sandproof
