#include "harness/results/history/streak.h"

#include <algorithm>

#include "common/text.h"
#include "reports/wording.h"

namespace sandproof::history {
namespace {

using common::concat;

std::string day_in_words(calendar::Time time) {
  return calendar::format_date(calendar::date_of(time));
}

/// A filtered run can show a failure, though it cannot show that all is well.
bool breaks_streak(const Record& record) {
  return record.is_whole() ? !record.passing
                           : std::ranges::count(record.marks, Verdict::fail, &Mark::verdict) > 0;
}

}  // namespace

Streak measure_streak(const std::vector<Record>& records, calendar::Time now) {
  Streak streak;
  std::optional<calendar::Time> newest;
  calendar::Time oldest = now;
  std::string ending;
  for (auto record = records.rbegin(); record != records.rend() && ending.empty(); ++record) {
    if (breaks_streak(*record)) {
      ending =
          concat(record->damaged ? " A record of " : " A run on ", day_in_words(record->started),
                 record->damaged ? " cannot be read." : " did not count as passing.");
    } else if (!record->is_whole() || record->started > now) {
      continue;
    } else if (oldest - record->started > kLongestGap) {
      ending = concat(" There was no whole run between ", day_in_words(record->started), " and ",
                      day_in_words(oldest), ".");
    } else {
      newest = newest.value_or(record->started);
      oldest = record->started;
      ++streak.runs;
    }
  }
  const auto span = newest.value_or(oldest) - oldest;
  streak.days = std::chrono::floor<std::chrono::days>(span).count();
  streak.suffices = span >= kStreakNeeded;
  streak.summary = streak.runs == 0
                       ? "There is no streak of passing whole runs."
                       : concat("The streak is ", counted(streak.runs, "passing whole run"),
                                " over ", counted(streak.days, "day"), ".");
  streak.summary += ending;
  return streak;
}

}  // namespace sandproof::history
