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
  /// One trial for each processor, and more while those only wait.
  static constexpr size_t kAutomatic = 0;

  explicit TrialPool(size_t jobs);
  TrialPool(const TrialPool&) = delete;
  TrialPool& operator=(const TrialPool&) = delete;
  ~TrialPool();

  /// It runs during finish_all(). `done` may add others.
  void add(const TrialPlan& plan, Done done);
  void finish_all();
  /// Those that have not started end with this trouble.
  void give_up(const Trouble& trouble) { surrender_ = trouble; }
  Observations run_alone(const TrialPlan& plan);

  [[nodiscard]] const RunCgroups& cgroups() const { return *cgroups_; }
  /// Those that held, by what they did, so that a run need not repeat one.
  std::map<std::string, Observations>& controls() { return controls_; }

 private:
  struct Job {
    TrialPlan plan;
    Done done;
    std::unique_ptr<TrialProcess> process;
  };

  [[nodiscard]] bool has_room() const;
  /// False if none can start now.
  bool start_one();
  void collect(int patience_ms);

  size_t usual_jobs_;
  size_t most_jobs_;
  common::UniqueFd signals_;
  std::optional<RunCgroups> cgroups_;
  std::unique_ptr<DaemonHome> standing_;
  std::list<Job> waiting_;
  std::list<Job> running_;
  std::optional<Trouble> surrender_;
  std::map<std::string, Observations> controls_;
};

}  // namespace sandproof
