#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/results.h"

// What the trend page shows of one backend. A state is a verdict's name, "excused" for a failure
// that the gate let pass, or empty where the check did not run. Times are as in results.
namespace sandproof {

/// Consecutive runs that share a column in the charts. It shows the worst of them.
struct TrendPeriod {
  std::string from;
  std::string to;
  size_t runs = 0;
  GateOutcome outcome = GateOutcome::passed;
  /// The most checks in each state in any one run.
  std::map<std::string_view, size_t> states;
  /// The lowest technical phase of its whole runs.
  std::optional<size_t> phase;
};

struct CheckTrend {
  std::string id;
  std::string_view latest;
  size_t runs = 0;
  size_t failures = 0;
  std::string first_failure;
  std::string last_failure;
  /// Runs in which its tries disagreed.
  size_t split_runs = 0;
  /// How often it went between pass and fail while the fingerprint stayed the same.
  size_t flips = 0;
  /// One state for each period.
  std::vector<std::string_view> states;

  [[nodiscard]] bool is_flaky() const { return split_runs > 0 || flips >= 2; }
};

/// A run that differed from those before it.
struct TrendEvent {
  std::string time;
  GateOutcome outcome = GateOutcome::no_answer;
  std::string reason;
  std::vector<std::string> changes;
};

struct BackendTrend {
  std::string backend;
  size_t runs = 0;
  size_t damaged = 0;
  TrendEvent latest;
  Streak streak;
  std::vector<TrendPeriod> periods;
  std::vector<CheckTrend> checks;
  /// The newest first, and how many older ones are not kept here.
  std::vector<TrendEvent> events;
  size_t older_events = 0;
};

/// The text of trend.html: one file without scripts. Each trend has at least one period.
std::string to_trend_text(const std::vector<BackendTrend>& trends, const std::string& now);

}  // namespace sandproof
