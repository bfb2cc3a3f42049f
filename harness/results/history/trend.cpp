#include "harness/results/history/trend.h"

#include <algorithm>
#include <array>
#include <deque>

#include "common/text.h"
#include "harness/results/history/changes.h"
#include "harness/results/history/streak.h"
#include "reports/gate_wording.h"
#include "reports/wording.h"

namespace sandproof::history {
namespace {

// These keep the page the same size, however long the history.
constexpr size_t kMostPeriods = 120;
constexpr size_t kMostEvents = 100;
constexpr size_t kMostChangesOfEvent = 12;

constexpr auto kWorstLast =
    common::names("", "pass", "unsupported", "inconclusive", "error", "excused", "fail");
using Badness = uint8_t;

Badness badness_of(const Mark& mark) {
  constexpr std::array<Badness, 5> kOfVerdict = {1, 6, 3, 2, 4};
  return mark.excused ? 5 : kOfVerdict.at(static_cast<size_t>(mark.verdict));
}

bool is_flip(const MarkChange& change) {
  if (!change.same_setup || !change.before || !change.after) {
    return false;
  }
  const auto [low, high] = std::minmax(change.before->verdict, change.after->verdict);
  return low == Verdict::pass && high == Verdict::fail;
}

class TrendBuilder {
 public:
  explicit TrendBuilder(size_t runs) : runs_(runs) {
    trend_.periods.resize(std::min(runs, kMostPeriods));
  }

  void add(const Record& record) {
    const size_t period = trend_.runs++ * trend_.periods.size() / runs_;
    const std::string time = calendar::format_time(record.started);
    const RunChange change = tracker_.advance(record);
    trend_.checks.resize(tracker_.checks().size());
    worst_.resize(trend_.checks.size());
    trend_.damaged += record.damaged ? 1 : 0;
    trend_.latest = {time, record.outcome, record.reason};
    if (!record.is_whole()) {
      trend_.latest.reason += common::concat(" Only: ", record.selection);
    }
    add_to_period(record, time, period);
    for (const MarkChange& each : change.checks) {
      trend_.checks[each.check].flips += is_flip(each) ? 1 : 0;
    }
    add_event(record, change);
    previous_ = record.started;
  }

  BackendTrend finish() {
    for (size_t place = 0; place < trend_.checks.size(); ++place) {
      const ChangeTracker::Check& tracked = tracker_.checks()[place];
      CheckTrend& check = trend_.checks[place];
      check.id = tracked.id;
      check.latest = tracked.mark ? tracked.mark->state() : "";
      for (size_t period = 0; period < trend_.periods.size(); ++period) {
        check.states.push_back(kWorstLast.at(worst_[place].at(period)));
      }
    }
    std::ranges::sort(trend_.checks, [](const CheckTrend& left, const CheckTrend& right) {
      return std::tie(right.last_failure, left.id) < std::tie(left.last_failure, right.id);
    });
    trend_.events.assign(events_.rbegin(), events_.rend());
    return std::move(trend_);
  }

 private:
  void add_to_period(const Record& record, const std::string& time, size_t index) {
    std::array<size_t, kWorstLast.size()> counts{};
    const std::vector<size_t>& places = tracker_.places_of(record.checks);
    for (size_t at = 0; at < places.size(); ++at) {
      const Mark& mark = record.marks[at];
      CheckTrend& check = trend_.checks[places[at]];
      ++check.runs;
      check.split_runs += mark.split ? 1 : 0;
      if (mark.verdict == Verdict::fail) {
        check.last_failure = time;
        if (check.failures++ == 0) {
          check.first_failure = time;
        }
      }
      Badness& worst = worst_[places[at]].at(index);
      worst = std::max(worst, badness_of(mark));
      ++counts.at(badness_of(mark));
    }
    TrendPeriod& period = trend_.periods[index];
    if (period.runs++ == 0) {
      period.from = time;
    }
    period.to = time;
    if (period.outcome != GateOutcome::failed && record.outcome != GateOutcome::passed) {
      period.outcome = record.outcome;
    }
    if (record.is_whole()) {
      period.phase = std::min(period.phase.value_or(record.phase), record.phase);
    }
    for (size_t badness = 0; badness < counts.size(); ++badness) {
      if (counts.at(badness) > 0) {
        size_t& most = period.states[kWorstLast.at(badness)];
        most = std::max(most, counts.at(badness));
      }
    }
  }

  void add_event(const Record& record, const RunChange& change) {
    std::vector<std::string> lines;
    if (!previous_) {
      lines.emplace_back("the first run on record");
    } else if (const auto gap = record.started - *previous_; gap > kLongestGap) {
      lines.push_back("no run for " +
                      counted(std::chrono::floor<std::chrono::days>(gap).count(), "day"));
    }
    for (size_t at = 0; at < change.checks.size() && at < kMostChangesOfEvent; ++at) {
      lines.push_back(tracker_.in_words(change.checks[at]));
    }
    if (change.checks.size() > kMostChangesOfEvent) {
      lines.push_back("and " + counted(change.checks.size() - kMostChangesOfEvent, "more check"));
    }
    std::ranges::transform(change.setup, std::back_inserter(lines), setup_change_in_words);
    if (lines.empty() && !change.is_news()) {
      return;
    }
    events_.push_back({trend_.latest.time, record.outcome, trend_.latest.reason, std::move(lines)});
    if (events_.size() > kMostEvents) {
      events_.pop_front();
      ++trend_.older_events;
    }
  }

  size_t runs_;
  BackendTrend trend_;
  ChangeTracker tracker_;
  /// For each check and period.
  std::vector<std::array<Badness, kMostPeriods>> worst_;
  std::deque<TrendEvent> events_;
  std::optional<calendar::Time> previous_;
};

}  // namespace

std::string backend_of(const std::vector<Record>& records) {
  const auto sound = std::ranges::find(records, false, &Record::damaged);
  if (sound != records.end()) {
    return sound->backend;
  }
  return records.empty()
             ? ""
             : common::printable_line(records[0].file.parent_path().filename().native());
}

BackendTrend summarise(const std::vector<Record>& records, calendar::Time now) {
  TrendBuilder builder(records.size());
  for (const Record& record : records) {
    builder.add(record);
  }
  BackendTrend trend = builder.finish();
  trend.backend = backend_of(records);
  trend.streak = measure_streak(records, now);
  return trend;
}

std::string trend_page(const std::vector<Series>& all, calendar::Time now) {
  std::vector<BackendTrend> trends;
  for (const Series& series : all) {
    if (const std::vector<Record> records = series.read(); !records.empty()) {
      trends.push_back(summarise(records, now));
    }
  }
  return to_trend_text(trends, calendar::format_time(now));
}

}  // namespace sandproof::history
