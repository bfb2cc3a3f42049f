#include <gmock/gmock.h>

#include "common/files.h"
#include "harness/results/gate/test_gate.h"
#include "harness/results/history/retention.h"
#include "harness/results/history/streak.h"
#include "harness/results/history/trend.h"
#include "testing/complaint.h"
#include "testing/temp_directory.h"

namespace sandproof::history {

using gating::kNoon;
using std::chrono::days;

class History : public testing::Test {
 protected:
  Record add(int days_ago, std::string_view letters, const gating::Grounds& grounds = {}) {
    Record record =
        record_of(gating::judged(gating::small_run(letters, kNoon - days(days_ago)), grounds));
    const common::UniqueFd held = series.lock();
    series.add(record);
    return record;
  }
  void add_passes(std::initializer_list<int> days_ago) {
    for (const int each : days_ago) {
      add(each, "ppp");
    }
  }
  [[nodiscard]] Streak streak(days later = days(0)) const {
    return measure_streak(series.read(), kNoon + later);
  }

  testing::TempDirectory directory;
  Series series{directory.path(), "box"};
};

TEST_F(History, ThirtyDaysWithoutALongGapSuffice) {
  add_passes({28, 21, 14, 7, 0});
  EXPECT_FALSE(streak().suffices);
  EXPECT_FALSE(streak(days(5)).suffices) << "days without a run are not days of passing runs";
  add_passes({30});
  EXPECT_TRUE(streak().suffices);
  EXPECT_TRUE(streak(days(7)).suffices);
  EXPECT_EQ(streak(days(8)).runs, 0);
  EXPECT_FALSE(streak(days(-1)).suffices) << "a run in the future does not count";
}

TEST_F(History, AFilteredRunBridgesNoGapButItsFailureCounts) {
  add_passes({35, 30, 22, 15, 8, 1});
  add(26, "pp-");
  EXPECT_THAT(streak().summary,
              testing::HasSubstr("no whole run between 2030-05-16 and 2030-05-24"));
  add_passes({25});
  EXPECT_TRUE(streak().suffices);
  add(3, "f--");
  EXPECT_EQ(streak().runs, 1);
}

TEST_F(History, NoExcuseMakesAFailingRunCount) {
  EXPECT_FALSE(add(3, "fpp", {gating::small_policy(gating::waiver_text("host.a"))}).passing);
  EXPECT_FALSE(add(2, "pip", {.baseline = gating::small_run("pip")}).passing);
  EXPECT_FALSE(add(1, "upp", {.baseline = gating::small_run("ppp")}).passing);
  EXPECT_TRUE(add(0, "upp").passing);
}

TEST_F(History, AGateThatRequiresHistoryCanEarnIt) {
  gating::Grounds grounds{gating::small_policy("[require]\nphase = 3\nattestations = false")};
  for (int days_ago = 30; days_ago >= 0; days_ago -= 5) {
    grounds.history = series.read();
    const calendar::Time then = kNoon - days(days_ago);
    const Results results = gating::judged(gating::small_run("ppp", then), grounds, then);
    EXPECT_EQ(results.gate.outcome, days_ago == 0 ? GateOutcome::passed : GateOutcome::failed);
    EXPECT_EQ(results.readiness.technical.phase, days_ago == 0 ? 3 : 2);
    const common::UniqueFd held = series.lock();
    series.add(record_of(results));
  }
  EXPECT_EQ(gating::judged(gating::small_run("ppf"), grounds).readiness.technical.phase, 2);
}

TEST_F(History, AStreakVouchesOnlyForARunInItAndNoRunThatShowedLessCounts) {
  add_passes({35, 30, 25, 20, 15, 10, 5});
  const auto suffices_for = [&](std::string_view letters) {
    return gating::judged(gating::small_run(letters), {.history = series.read()})
        .readiness.streak->suffices;
  };
  EXPECT_TRUE(suffices_for("ppp"));
  EXPECT_FALSE(suffices_for("pp-"));
  add(12, "puu");
  EXPECT_FALSE(suffices_for("ppp"));
}

TEST_F(History, ARecordCutAnywhereBreaksTheStreakAndNothingElse) {
  add_passes({35, 30, 25, 20, 15, 10, 5, 0});
  const std::filesystem::path file = series.read().at(4).file;
  const std::string text = *common::try_read_file(file);
  for (size_t length = 0; length + 1 < text.size(); length += 17) {
    common::write_file(file, text.substr(0, length));
    EXPECT_EQ(streak().runs, 3);
    EXPECT_EQ(summarise(series.read(), kNoon).damaged, 1);
  }
  common::write_file(file, std::string(100'000, '['));
  EXPECT_EQ(streak().runs, 3);
  common::write_file(file, R"({"schema": 2})");
  EXPECT_THAT(testing::complaint([&] { (void)series.read(); }),
              testing::HasSubstr("newer sandproof"));
}

TEST_F(History, TheTrendKnowsFirstAndLastFailuresAndFlips) {
  add(4, "ppp");
  add(3, "ffp");
  add(2, "-f-");
  add(1, "pf.");
  const BackendTrend trend = summarise(series.read(), kNoon);
  const CheckTrend& steady = trend.checks.at(0);
  EXPECT_EQ(steady.id, "host.b");
  EXPECT_EQ(steady.first_failure, "2030-06-12T12:00:00Z");
  EXPECT_EQ(steady.last_failure, "2030-06-14T12:00:00Z");
  EXPECT_FALSE(steady.is_flaky());
  EXPECT_TRUE(trend.checks.at(1).is_flaky());
  EXPECT_THAT(trend.checks.at(1).states, testing::ElementsAre("pass", "fail", "", "pass"));
  EXPECT_THAT(trend.events.at(0).changes,
              testing::ElementsAre("host.a: fail -> pass", "other.c: pass -> absent"));
}

TEST_F(History, OneFailureAmongManyRunsStillShowsInItsColumn) {
  std::vector<Record> records(1000, add(0, "ppp"));
  records[500] = add(0, "fpp");
  const BackendTrend trend = summarise(records, kNoon);
  EXPECT_LE(trend.periods.size(), 120);
  EXPECT_EQ(std::ranges::count(trend.periods, GateOutcome::failed, &TrendPeriod::outcome), 1);
  EXPECT_EQ(std::ranges::count(trend.checks.at(0).states, "fail"), 1);
}

TEST_F(History, PruningKeepsWhatPhaseFiveAndFirstFailuresNeed) {
  for (const int days_ago : {90, 80, 70}) {
    add(days_ago, "fpp");
  }
  add_passes({95, 50, 43, 36, 29, 22, 15, 8, 7});
  const CheckTrend before = summarise(series.read(), kNoon).checks.at(0);
  const Pruned pruned = prune(series, parse_retention("45d"), kNoon + days(1000));
  EXPECT_EQ(pruned.removed, 2);
  EXPECT_EQ(pruned.spared, 2);
  const CheckTrend after = summarise(series.read(), kNoon).checks.at(0);
  EXPECT_EQ(after.first_failure, before.first_failure);
  EXPECT_EQ(after.last_failure, before.last_failure);
  EXPECT_TRUE(streak().suffices);
  EXPECT_THAT(testing::complaint([] { parse_retention("44d"); }),
              testing::HasSubstr("at least 45d"));
}

TEST_F(History, ABackendsNameCannotLeadOutOfTheHistory) {
  for (const char* name : {"../up", "/", "", ".", "Box"}) {
    const Series other(directory.path(), name);
    EXPECT_EQ(other.directory().parent_path(), directory.path());
    EXPECT_NE(other.directory(), series.directory());
  }
}

}  // namespace sandproof::history
