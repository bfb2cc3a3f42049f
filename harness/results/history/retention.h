#pragma once

#include <chrono>

#include "harness/results/history/store.h"

namespace sandproof::history {

/// A streak may end a gap ago, and reach a gap further back than the days that it needs.
inline constexpr std::chrono::days kShortestRetention{45};

/// Such as "400d". Throws InputError for a time that phase 5 could not be decided from.
std::chrono::milliseconds parse_retention(const std::string& text);

struct Pruned {
  size_t removed = 0;
  /// Old enough to go, but a check's first or last failure.
  size_t spared = 0;
};

/// Removes the runs that are older than `keep`. It takes the lock itself.
Pruned prune(const Series& series, std::chrono::milliseconds keep, calendar::Time now);

}  // namespace sandproof::history
