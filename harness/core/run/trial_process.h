#pragma once

#include <optional>

#include "harness/core/system/event_loop.h"
#include "harness/core/trial/host.h"
#include "harness/core/trial/trial.h"

namespace sandproof {

/// One trial, running in a child of the harness. Destroying it ends the trial and all in its range.
class TrialProcess {
 public:
  TrialProcess(const TrialPlan& plan, const Enclosure& enclosure, std::vector<OwnedCgroup> cgroups);
  TrialProcess(const TrialProcess&) = delete;
  TrialProcess& operator=(const TrialProcess&) = delete;
  ~TrialProcess();

  /// Readable when there is something for collect() to do.
  [[nodiscard]] int descriptor() const { return report_ ? report_.get() : handle_.get(); }
  [[nodiscard]] std::chrono::milliseconds age() const;

  /// Never blocks. Gives the observations once the trial is over or overdue.
  std::optional<Observations> collect();

 private:
  std::vector<OwnedCgroup> cgroups_;
  Clock::time_point started_ = Clock::now();
  std::chrono::milliseconds to_tidy_;
  std::chrono::milliseconds allowed_;
  common::UniqueFd report_;
  common::UniqueFd handle_;
  std::string received_;
  pid_t supervisor_ = -1;
};

}  // namespace sandproof
