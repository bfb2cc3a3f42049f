#pragma once

#include "harness/core/run/shared_trial.h"
#include "harness/core/run/trial_pool.h"
#include "harness/core/scenario/extension.h"

namespace sandproof {

/// With its settings filled in, and the operator's configuration made to run in a range. Throws
/// InputError.
Backend fitted(Backend backend);

/// Throws Error, with what to do about it, if no range can be sealed on this machine.
void require_range(TrialPool& pool, const RunSettings& settings);
/// Throws unless this backend may and can be tried here, in the mode that its file asks for.
void require_place(TrialPool& pool, const Backend& backend, const RunSettings& settings);

/// Puts one backend through checks.
class Examiner {
 public:
  using OnResult = std::function<void(const CheckResult&)>;

  /// Starts the backend once, to learn whether it runs at all.
  Examiner(TrialPool& pool, Backend backend, const RunSettings& settings,
           const Outlook& outlook = {});

  [[nodiscard]] BackendInfo info() const;
  /// With the operator's settings filled in.
  [[nodiscard]] const Backend& backend() const { return backend_; }
  [[nodiscard]] const Host& host() const { return *host_; }
  /// The programs that the backend's file names, as found on this machine.
  [[nodiscard]] const Installation& installation() const { return installation_; }
  /// Sets the mode, and adds what a reader must know about it.
  void describe_mode(RunInfo& run) const;
  /// Why the backend cannot be examined; every check then has this as its error.
  [[nodiscard]] const std::optional<Trouble>& obstacle() const { return obstacle_; }

  /// The results in the order of `scenarios`; `on_result` gets each as soon as it is known.
  std::vector<CheckResult> examine(const std::vector<const Scenario*>& scenarios,
                                   const OnResult& on_result);

 private:
  struct Check {
    FittedCheck fitted;
    std::optional<LoadPlan> load;
    /// Stands for the control, if that is not to be run: it has been, or it cannot be.
    std::optional<Observations> control;
    std::function<void(CheckResult)> deliver;
  };
  struct Group {
    SharedTrial trial;
    std::vector<const Check*> checks;
  };
  using Played = std::function<void(const Observations& control, const Observations& attempt,
                                    std::chrono::milliseconds took)>;

  /// Readies the check, or gives the result of one that cannot be run.
  std::optional<CheckResult> fit(const Scenario& written, Check& check) const;
  [[nodiscard]] std::optional<CheckResult> lacking_service(const Scenario& scenario) const;
  [[nodiscard]] std::optional<CheckResult> lacking_setting(const Scenario& scenario) const;
  void play_alone(const Check& check, bool wants_quiet);
  void play_together(const Group& group);
  /// Without a scenario for the control, `played` gets an empty one.
  void play(const TrialPlan& attempt, const Scenario* control, Played played);
  [[nodiscard]] TrialPlan plan_for(const Scenario& scenario) const;
  /// Equal for two checks whose controls do the same. Empty if nobody can tell.
  [[nodiscard]] std::string control_key(const Check& check) const;
  void conclude(const Check& check, const Observations& control, CheckResult result,
                std::chrono::milliseconds took);
  void count_hangs(const Observations& attempt);

  TrialPool& pool_;
  Backend backend_;
  const RunSettings& settings_;
  std::unique_ptr<Host> host_ = host_for(backend_, settings_);
  Backend control_ = host_->control();
  /// The backend with the control's services.
  Backend careless_;
  Installation control_installation_ = locate(control_);
  Installation installation_;
  Offer offer_;
  bool has_own_kernel_ = false;
  bool claims_own_kernel_ = false;
  std::optional<Trouble> obstacle_;
  int hangs_in_a_row_ = 0;
};

}  // namespace sandproof
