#include "harness/results/history/streak.h"

#include <algorithm>
#include <set>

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
  return record.is_whole() ? !can_be_in_streak(record)
                           : std::ranges::count(record.marks, Verdict::fail, &Mark::verdict) > 0;
}

using CheckSet = std::set<std::string_view>;

CheckSet passes_of(const Record& record) {
  CheckSet passes;
  for (size_t index = 0; index < record.marks.size(); ++index) {
    if (record.marks[index].verdict == Verdict::pass) {
      passes.insert(record.checks->at(index));
    }
  }
  return passes;
}

/// Whether it lacked a service that is now shown to work, or passed under half of `passes`.
bool showed_less(const Record& record, const CheckSet& passes) {
  size_t shared = 0;
  for (size_t index = 0; index < record.marks.size(); ++index) {
    if (passes.contains(record.checks->at(index))) {
      if (record.marks[index].verdict == Verdict::unsupported) {
        return true;
      }
      shared += record.marks[index].verdict == Verdict::pass ? 1 : 0;
    }
  }
  return 2 * shared < passes.size();
}

}  // namespace

bool can_be_in_streak(const Record& record) {
  // A sandbox without any service still has more than a third of the catalogue to pass.
  return record.is_whole() && record.passing &&
         4 * std::ranges::count(record.marks, Verdict::pass, &Mark::verdict) >=
             std::ssize(record.marks);
}

Streak measure_streak(const std::vector<Record>& records, calendar::Time now,
                      const Record* judged) {
  const CheckSet passes = judged != nullptr ? passes_of(*judged) : CheckSet();
  bool holds_judged = judged == nullptr;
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
    } else if (!passes.empty() && showed_less(*record, passes)) {
      ending = concat(" A run on ", day_in_words(record->started), " showed less than this one.");
    } else if (oldest - record->started > kLongestGap) {
      ending = concat(" There was no whole run between ", day_in_words(record->started), " and ",
                      day_in_words(oldest), ".");
    } else {
      newest = newest.value_or(record->started);
      oldest = record->started;
      ++streak.runs;
      holds_judged = holds_judged || (record->id == judged->id && can_be_in_streak(*judged));
    }
  }
  const auto span = newest.value_or(oldest) - oldest;
  streak.days = std::chrono::floor<std::chrono::days>(span).count();
  streak.suffices = span >= kStreakNeeded && holds_judged;
  streak.summary = streak.runs == 0
                       ? "There is no streak of passing whole runs."
                       : concat("The streak is ", counted(streak.runs, "passing whole run"),
                                " over ", counted(streak.days, "day"), ".");
  streak.summary += holds_judged || streak.runs == 0 ? "" : kOutsideStreak;
  streak.summary += ending;
  return streak;
}

}  // namespace sandproof::history
