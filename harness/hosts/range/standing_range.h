#pragma once

#include <atomic>

#include "harness/core/trial/host.h"

namespace sandproof {

/// For all of them to start, and to be put back after a trial.
std::chrono::milliseconds time_for_daemons(const Backend& backend);

/// A range that outlasts its trials, for a backend with daemons. A child of the harness, the
/// keeper, makes it and starts them. Each trial's supervisor joins it, and puts it back as it was.
class StandingRange : public DaemonHome {
 public:
  /// In memory that the harness, the keeper and the supervisors share.
  struct Board {
    enum class State { starting, failed, free, in_use };

    std::atomic<State> state;
    /// Once it has failed: the cause and the remedy, each ended by a NUL.
    std::array<char, 4096> complaint;
  };

  StandingRange(const TrialPlan& plan, std::vector<OwnedCgroup> cgroups);
  StandingRange(const StandingRange&) = delete;
  StandingRange& operator=(const StandingRange&) = delete;
  /// Returns when the range is empty.
  ~StandingRange() override;

  [[nodiscard]] bool can_serve(const TrialPlan& plan) const override;
  /// Moves the calling process in, for good, once the daemons serve. Throws Error if they do not.
  [[nodiscard]] std::unique_ptr<Ground> visit(EventLoop& loop, const TrialPlan& plan,
                                              const std::string& tag) const;

 private:
  std::vector<OwnedCgroup> cgroups_;
  std::string configuration_;
  std::shared_ptr<Board> board_;
  pid_t keeper_ = -1;
  common::UniqueFd handle_;
};

}  // namespace sandproof
