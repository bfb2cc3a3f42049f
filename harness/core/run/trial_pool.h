#pragma once

#include <functional>
#include <list>

#include "harness/core/run/trial_process.h"

namespace sandproof {

/// Thrown when the user or a supervisor asks the harness to stop. Unwinding clears everything up.
struct Interrupted {
  int signal;
};

/// Runs trials in parallel. While it exists, SIGINT, SIGTERM and SIGHUP arrive as Interrupted.
class TrialPool {
 public:
  using Done = std::function<void(Observations, std::chrono::milliseconds took)>;

  explicit TrialPool(size_t jobs);
  TrialPool(const TrialPool&) = delete;
  TrialPool& operator=(const TrialPool&) = delete;
  ~TrialPool();

  /// Waits for a free job, then starts the trial. One that loads the machine runs alone.
  void start(const TrialPlan& plan, Done done);
  /// Waits until no trial is running.
  void finish_all();
  Observations run_alone(const TrialPlan& plan);

  [[nodiscard]] const RunCgroups& cgroups() const { return *cgroups_; }

 private:
  struct Job {
    Job(const TrialPlan& plan, std::vector<OwnedCgroup> cgroups, Done when_done)
        : process(plan, std::move(cgroups)), done(std::move(when_done)) {}
    TrialProcess process;
    Done done;
  };

  void wait_until_at_most(size_t running);

  size_t jobs_;
  common::UniqueFd signals_;
  std::optional<RunCgroups> cgroups_;
  std::list<Job> running_;
};

}  // namespace sandproof
