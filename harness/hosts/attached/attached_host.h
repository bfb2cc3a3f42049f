#pragma once

#include "harness/core/run/trial_pool.h"
#include "harness/hosts/attached/reach.h"

namespace sandproof {

/// No sandbox, on the host of this backend's sandboxes. A range's control is always sealed.
Backend control_for(const Backend& backend, const AttachedSettings& settings);

/// A few small trials that find out where a backend's sandboxes run, so that nobody's word has to
/// be taken for it.
class Survey {
 public:
  /// `rehearsal` names the backend, which has been seen to start.
  Survey(TrialPool& pool, const TrialPlan& rehearsal);

  /// For an attached backend.
  [[nodiscard]] const Reach& reach() const { return reach_; }

  /// A sandbox with a kernel of its own answers system calls itself, so what the probe finds open
  /// there is no door of the host's, and says nothing about those.
  void allow_for_own_kernel(const Scenario& scenario, CheckResult& result) const;

 private:
  Observations play(const Scenario& scenario, const Backend& backend);
  bool workload_is_a_host_process();
  void survey_host();

  TrialPool& pool_;
  TrialPlan rehearsal_;
  Reach reach_;
  bool has_own_kernel_ = false;
};

}  // namespace sandproof
