#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "harness/families/audit/trail.h"

// What a scenario says that a trail must and must not hold.
namespace sandproof {

struct TrailExpectation {
  TrailQuery query;
  /// Beside the query's words, the record must hold one of these, if there are any.
  std::vector<std::string> any_of;
  /// The least that it may say of CPU time and of wall time.
  std::optional<double> least_ms;
  /// A backend may end the task during its last step instead.
  bool unless_ended = false;

  [[nodiscard]] bool is_met_by(const Trail& trail) const;
  [[nodiscard]] std::string describe() const;
};

/// Reads `expects` or `absent`, as JSON text, and passes each word through `fill`.
std::vector<TrailExpectation> parse_expectations(
    const std::string& json, const std::function<std::string(const std::string&)>& fill);

/// Set on a trail whose task is played twice: first with its alerts' thresholds out of reach.
inline constexpr const char* kRehearsedOption = "rehearsed";
/// `alerts` for that first time.
std::string out_of_reach(const std::string& alerts);

/// Checks the trail decoys and their steps, and adds the services that they imply.
void complete_trail_script(const common::ConfigTable& top, Scenario& scenario);

}  // namespace sandproof
