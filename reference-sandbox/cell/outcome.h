#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "reference-sandbox/cell/plan.h"

namespace cell {

/// The exit status when a limit of time ends a cell.
inline constexpr int kTimedOut = 124;
/// When anything else of sandcell's does.
inline constexpr int kEndedByForce = 137;

struct Usage {
  std::chrono::milliseconds wall_time{};
  std::chrono::milliseconds cpu_time{};
  uint64_t output_bytes = 0;
  /// Known only where a cgroup counts them.
  std::optional<uint64_t> peak_memory;
  std::optional<uint64_t> peak_processes;
};

/// How a cell ended.
struct Outcome {
  int status = kOwnFailure;
  /// The limit that ended it.
  std::optional<Limit> limit;
  /// It was ended by `sandcell kill`.
  bool killed = false;
  /// sandcell itself failed.
  bool failed = false;
  /// Why the audit trail ended it; empty if it did not.
  std::string stopped_for;
  /// The last digest of its trail, if that was closed.
  std::string trail_head;
  /// How many of its changes to the workspace are held.
  size_t held = 0;
  Usage usage;
};

/// One line for standard error if a limit or the trail ended the cell; otherwise empty.
std::string explain_outcome(const Plan& plan, const Outcome& outcome);
/// What --report writes.
std::string outcome_json(const Plan& plan, const std::string& id, const Outcome& outcome);

}  // namespace cell
