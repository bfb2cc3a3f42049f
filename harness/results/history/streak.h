#pragma once

#include <chrono>
#include <vector>

#include "harness/results/history/record.h"

namespace sandproof::history {

inline constexpr std::chrono::days kStreakNeeded{30};
inline constexpr std::chrono::days kLongestGap{7};
inline constexpr std::string_view kStreakInWords =
    "30 days of passing runs with no gap over 7 days";

inline constexpr std::string_view kOutsideStreak = " This run is not part of it.";

/// Whether it is whole and passing, and enough of its checks passed for that to mean something.
bool can_be_in_streak(const Record& record);

/// `records` are one backend's, oldest first. With `judged`, the streak is the one that vouches for
/// that run: it must be among them, and a run that showed far less than it did is no evidence.
Streak measure_streak(const std::vector<Record>& records, calendar::Time now,
                      const Record* judged = nullptr);

}  // namespace sandproof::history
