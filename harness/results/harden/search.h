#pragma once

#include <map>

#include "harness/results/findings/knowledge.h"
#include "harness/results/harden/change.h"

namespace sandproof::hardening {

using CheckIds = std::vector<std::string>;

/// What became of one change.
struct Attempt {
  std::string change;
  /// The failed checks that it was tried against.
  CheckIds targets;
  bool is_kept = false;
  /// "closes a, b", "breaks workload.c".
  std::string outcome;
};

/// Finds the changes that help, by trying each on the checks that it may close. Harm is rare, so it
/// is looked for once, with all of them, and then traced to its cause by bisection.
class Search {
 public:
  /// Runs these checks on the configuration with these changes.
  using Examine = std::function<Results(const Changes&, const CheckIds&)>;
  using OnAttempt = std::function<void(const Attempt&)>;

  /// `before` are the results without any change, and `work` all must-work checks, run or not.
  Search(Results before, CheckIds work, findings::Configuration configuration, Examine examine,
         OnAttempt on_attempt);

  /// Tries the launcher's own fixes, then removes what it shares, then wraps it. `knowledge` must
  /// outlive the search.
  void try_all(const findings::Knowledge& knowledge);
  /// Given a whole run with the changes kept: if one of them made a check worse, takes it back,
  /// tries the later ones again, and returns true.
  bool undo_harm(const Results& after);

  [[nodiscard]] const Changes& kept() const { return state_.kept; }
  [[nodiscard]] const std::vector<Attempt>& attempts() const { return state_.attempts; }
  /// A sentence or two on a finding of the last run.
  [[nodiscard]] std::string why_open(const Finding& finding, const Results& after) const;

 private:
  struct Candidate {
    Change change;
    std::function<bool(const CheckResult&)> may_help;
  };
  struct State {
    findings::Configuration configuration;
    /// The checks that fail with the changes kept so far, less those that are waived.
    std::map<std::string, CheckResult> open;
    Changes kept;
    std::vector<Attempt> attempts;
    size_t next_candidate = 0;
  };

  void list_fixes(const findings::Knowledge& knowledge, bool for_any_command);
  void list_shares(const findings::Knowledge& knowledge);
  void try_remaining();
  void try_candidate(const Candidate& candidate);
  [[nodiscard]] CheckIds targets_of(const Candidate& candidate) const;
  [[nodiscard]] CheckIds worse_than_before(const Results& after) const;
  /// Returns to before the first change that makes one of these worse; false if none does.
  bool take_back_cause_of(CheckIds worse);
  void record(Attempt attempt);

  Results before_;
  CheckIds work_;
  Examine examine_;
  OnAttempt on_attempt_;
  std::vector<Candidate> candidates_;
  State state_;
  /// The state just before each change that is kept.
  std::vector<State> earlier_;
};

}  // namespace sandproof::hardening
