#pragma once

#include <functional>
#include <list>

#include "harness/core/run/trial_pool.h"

namespace sandproof {

class Survey;

/// Throws Error, with what to do about it, if no range can be sealed on this machine.
void require_range(TrialPool& pool, const RunSettings& settings);

/// Throws unless this backend may and can be tried here, in the mode that its file asks for.
void require_place(TrialPool& pool, const Backend& backend, const RunSettings& settings);

/// Puts one backend through checks.
class Examiner {
 public:
  using OnResult = std::function<void(const CheckResult&)>;

  /// Starts the backend once, to learn whether it runs at all.
  Examiner(TrialPool& pool, Backend backend, const RunSettings& settings);

  [[nodiscard]] BackendInfo info() const;
  /// With the operator's settings filled in.
  [[nodiscard]] const Backend& backend() const { return backend_; }
  /// No sandbox, in the same mode: what the controls run on.
  [[nodiscard]] const Backend& control() const { return unconfined_; }
  /// The programs that the backend's file names, as found on this machine.
  [[nodiscard]] const Installation& installation() const { return installation_; }
  /// Sets the mode, and adds what a reader must know about it.
  void describe_mode(RunInfo& run) const;
  /// For an attached backend that starts: which of the decoys' files, network and processes its
  /// host was not shown to have.
  [[nodiscard]] std::vector<std::string> unreached_on_host() const;
  /// Why the backend cannot be examined; every check then has this as its error.
  [[nodiscard]] const std::optional<Trouble>& obstacle() const { return obstacle_; }

  /// The results in the order of `scenarios`; `on_result` gets each as soon as it is known.
  std::vector<CheckResult> examine(const std::vector<const Scenario*>& scenarios,
                                   const OnResult& on_result);

 private:
  void start_check(const Scenario& scenario, const std::function<void(CheckResult)>& deliver);
  /// With `no_control`, that stands for the control, which is not run.
  void start_trials(const TrialPlan& attempt, const std::optional<Trouble>& no_control,
                    const std::function<void(CheckResult)>& deliver);
  /// The result of a check about a service that the backend does not offer.
  [[nodiscard]] std::optional<CheckResult> lacking_service(const Scenario& scenario) const;
  void count_hangs(const Observations& attempt);

  TrialPool& pool_;
  Backend backend_;
  const RunSettings& settings_;
  Backend unconfined_;
  Installation unconfined_installation_ = locate(unconfined_);
  Installation installation_;
  Offer offer_;
  std::optional<Trouble> obstacle_;
  int hangs_in_a_row_ = 0;
  /// Scenarios as this backend gets them; trials point into it.
  std::list<Scenario> fitted_;
  /// What was found out about where the backend's sandboxes run.
  std::shared_ptr<Survey> survey_;
};

}  // namespace sandproof
