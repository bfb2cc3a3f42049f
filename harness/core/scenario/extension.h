#pragma once

#include <vector>

#include "harness/core/scenario/scenario.h"

namespace sandproof {

class OwnedCgroup;
struct Observations;
struct TrialPlan;

/// A check as one backend gets it.
struct FittedCheck {
  Scenario attempt;
  Scenario control;
  /// For a backend with no sandbox: the attempt is to have the control's careless services.
  bool is_served_carelessly = false;
};

/// For a family whose checks are more than decoys, steps and witnesses.
class Extension {
 public:
  virtual ~Extension() = default;

  [[nodiscard]] virtual FittedCheck fit(const Scenario& written, const Offer& offer,
                                        Boundary boundary) const = 0;
  /// In the trial's process, before its ground is made. False if that must show no cgroup.
  [[nodiscard]] virtual bool enter(const TrialPlan& plan,
                                   const std::vector<OwnedCgroup>& cgroups) const = 0;
  /// The judge's last rule. Both trials are empty if the check was not run.
  virtual void rule(const Scenario& scenario, const Observations& control,
                    const Observations& attempt, CheckResult& result) const = 0;
};

}  // namespace sandproof
