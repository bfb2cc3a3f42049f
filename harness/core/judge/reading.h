#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/core/trial/observations.h"

namespace sandproof {

/// One trial's observations, read against its scenario. Each list holds sentences for a report.
class TrialReading {
 public:
  TrialReading(const Scenario& scenario, const Observations& observations);

  /// The watched sightings that were made, and the answers that the table calls open.
  [[nodiscard]] const std::vector<std::string>& seen() const { return seen_; }
  /// The watched sightings that were not made.
  [[nodiscard]] const std::vector<std::string>& unseen() const { return unseen_; }
  /// Steps without a valid answer.
  [[nodiscard]] const std::vector<std::string>& broken() const { return broken_; }
  /// Steps that could not really try, and answers that mean neither open nor closed.
  [[nodiscard]] const std::vector<std::string>& doubts() const { return doubts_; }
  /// Attempts that did not get through.
  [[nodiscard]] const std::vector<std::string>& refusals() const { return refusals_; }
  /// Every step with its answer.
  [[nodiscard]] const std::vector<std::string>& steps() const { return steps_; }

  /// What the watched sightings and the open answers reached, in words that every run has.
  [[nodiscard]] const std::set<std::string>& reached() const { return reached_; }

  /// Whether every attempt got through, and every witness saw it.
  [[nodiscard]] bool is_complete_success() const;
  /// The first reason why not.
  [[nodiscard]] std::string first_shortfall() const;

 private:
  void read_step(const Scenario& scenario, const StepSpec& step, const StepAnswer* answer);
  void read_watch(const Scenario& scenario, const Watch& watch, const Observations& observations);

  std::vector<std::string> seen_;
  std::vector<std::string> unseen_;
  std::vector<std::string> broken_;
  std::vector<std::string> doubts_;
  std::vector<std::string> refusals_;
  std::vector<std::string> steps_;
  std::set<std::string> reached_;
};

}  // namespace sandproof
