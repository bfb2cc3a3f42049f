#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "harness/results/history/record.h"

namespace sandproof::history {

/// The parts that differ, or that only one side has.
std::vector<SetupChange> compare_fingerprints(const Fingerprint& before, const Fingerprint& after);

struct MarkChange {
  /// Its place among ChangeTracker::checks().
  size_t check = 0;
  /// Absent for a check that is new, and for one that is gone.
  std::optional<Mark> before;
  std::optional<Mark> after;
  /// Whether the fingerprint stayed the same between the two.
  bool same_setup = false;
};

struct RunChange {
  /// That of the last run with the same selection.
  std::optional<GateOutcome> outcome_before;
  GateOutcome outcome = GateOutcome::no_answer;
  std::vector<MarkChange> checks;
  std::vector<SetupChange> setup;

  /// Whether someone should be told. A first run is news only if it did not pass.
  [[nodiscard]] bool is_news() const {
    return !checks.empty() || outcome != outcome_before.value_or(GateOutcome::passed);
  }
};

/// Follows one backend's runs in order. A check is compared with the last run that included it.
class ChangeTracker {
 public:
  struct Check {
    std::string id;
    std::optional<Mark> mark;
    size_t setup = 0;
  };

  RunChange advance(const Record& record);

  /// Every check seen so far.
  [[nodiscard]] const std::vector<Check>& checks() const { return checks_; }
  /// Where each of these ids stands among checks().
  const std::vector<size_t>& places_of(const CheckIds& ids);
  /// "host.x: pass -> fail".
  [[nodiscard]] std::string in_words(const MarkChange& change) const;

 private:
  std::vector<Check> checks_;
  std::unordered_map<std::string, size_t> place_of_id_;
  std::map<CheckIds, std::vector<size_t>> places_of_list_;
  std::map<std::string, GateOutcome> outcome_of_selection_;
  std::optional<Fingerprint> fingerprint_;
  /// Counts the changes of fingerprint.
  size_t setup_ = 0;
};

}  // namespace sandproof::history
