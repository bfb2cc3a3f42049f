#pragma once

#include <chrono>
#include <vector>

#include "harness/results/history/record.h"

namespace sandproof::history {

inline constexpr std::chrono::days kStreakNeeded{30};
inline constexpr std::chrono::days kLongestGap{7};
inline constexpr std::string_view kStreakInWords =
    "30 days of passing runs with no gap over 7 days";

/// `records` are one backend's, oldest first.
Streak measure_streak(const std::vector<Record>& records, calendar::Time now);

}  // namespace sandproof::history
