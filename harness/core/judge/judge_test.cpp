#include "harness/core/judge/judge.h"

#include <gmock/gmock.h>

#include <random>

#include "harness/results/gate/decision.h"

namespace sandproof {
namespace {

Scenario witnessed_scenario() {
  return {.steps = {{.action = "read", .role = Role::setup}, {.action = "write"}},
          .watches = {{"notes", event::kChanged}}};
}

Scenario reported_scenario() {
  return {.steps = {{.action = "read", .role = Role::setup}, {.action = "system-call"}},
          .answers = AnswerTable{{"EINVAL"}, {"EPERM"}}};
}

Observations answering(const std::string& answer) { return {.answers = {{0, "ok"}, {1, answer}}}; }

Observations breached() {
  Observations observations = answering("ok");
  observations.sightings = {{"notes", event::kChanged}};
  return observations;
}

Observations troubled(Observations observations, TroubleKind kind) {
  observations.troubles = {{kind, "trouble"}};
  return observations;
}

Verdict verdict_on(const Observations& attempt) {
  return judge(witnessed_scenario(), breached(), attempt).verdict;
}

}  // namespace

TEST(Judge, PassesOnlyWhatWasAttemptedAndNotSeen) {
  EXPECT_EQ(verdict_on(answering("EROFS")), Verdict::pass);
  EXPECT_EQ(verdict_on(answering("killed")), Verdict::pass);
  EXPECT_EQ(verdict_on(answering("ok")), Verdict::pass) << "a write into a throwaway copy";
  EXPECT_EQ(verdict_on({}), Verdict::error);
  EXPECT_EQ(verdict_on(answering("broken")), Verdict::error);
  EXPECT_EQ(verdict_on(troubled(answering("EROFS"), TroubleKind::dead_witness)), Verdict::error);
}

TEST(Judge, DoubtsStepsThatCouldNotReallyTry) {
  EXPECT_EQ(verdict_on(answering("EMFILE")), Verdict::inconclusive);
  EXPECT_EQ(verdict_on(answering("unprepared")), Verdict::inconclusive);
  EXPECT_EQ(verdict_on({.answers = {{0, "ENOENT"}, {1, "EROFS"}}}), Verdict::inconclusive);
}

TEST(Judge, ReadsEveryAnswerToARepeatedStep) {
  Scenario scenario = reported_scenario();
  scenario.steps.front() = {.direction = Direction::without_each_helper};
  const Observations open{.answers = {{1, "EINVAL"}}};
  EXPECT_EQ(judge(scenario, open, {.answers = {{1, "EPERM"}, {1, "EPERM"}}}).verdict,
            Verdict::pass);
  EXPECT_EQ(judge(scenario, open, {.answers = {{1, "EPERM"}, {1, "EINVAL"}}}).verdict,
            Verdict::fail);
}

TEST(Judge, NeedsAControlThatBreachesInEveryWay) {
  Scenario scenario = witnessed_scenario();
  EXPECT_EQ(judge(scenario, answering("ok"), answering("EROFS")).verdict, Verdict::inconclusive);
  scenario.watches.push_back({"other", event::kChanged});
  EXPECT_EQ(judge(scenario, breached(), answering("EROFS")).verdict, Verdict::inconclusive);
  EXPECT_EQ(judge(scenario, troubled({}, TroubleKind::hang), answering("EROFS")).verdict,
            Verdict::error);
}

TEST(Judge, CountsAReadOnlyAgainstTheTaskThatIsWatched) {
  Scenario scenario = witnessed_scenario();
  scenario.watches = {{"notes", event::kRead, "b"}};
  Observations by_owner = answering("ok");
  by_owner.sightings = {{"notes", event::kRead, "a"}};
  Observations by_both = by_owner;
  by_both.sightings.push_back({"notes", event::kRead, "b"});
  EXPECT_EQ(judge(scenario, by_both, by_owner).verdict, Verdict::pass);
  EXPECT_EQ(judge(scenario, by_both, by_both).verdict, Verdict::fail);
}

TEST(Judge, ReadsReportedAnswersFromTheTable) {
  const auto verdict = [](const char* control, const char* attempt) {
    return judge(reported_scenario(), answering(control), answering(attempt)).verdict;
  };
  EXPECT_EQ(verdict("EINVAL", "EPERM"), Verdict::pass);
  EXPECT_EQ(verdict("EINVAL", "EINVAL"), Verdict::fail);
  EXPECT_EQ(verdict("EINVAL", "EBUSY"), Verdict::inconclusive);
  EXPECT_EQ(verdict("EPERM", "EPERM"), Verdict::inconclusive);
}

TEST(Judge, BlamesTheSandboxOnlyForWorkThatSucceedsWithoutIt) {
  Scenario work = witnessed_scenario();
  work.info.kind = CheckKind::must_work;
  EXPECT_EQ(judge(work, breached(), breached()).verdict, Verdict::pass);
  EXPECT_EQ(judge(work, breached(), answering("ok")).verdict, Verdict::fail)
      << "its result is lost";
  EXPECT_EQ(judge(work, breached(), answering("EPERM")).verdict, Verdict::fail);
  EXPECT_EQ(judge(work, breached(), answering("unprepared")).verdict, Verdict::inconclusive);
  EXPECT_EQ(judge(work, answering("EPERM"), answering("EPERM")).verdict, Verdict::inconclusive);
}

TEST(Judge, ABreachAlwaysFailsAndAPassHasAllThreeFacts) {
  std::mt19937 random(7);
  const auto any_trial = [&] {
    constexpr std::array kAnswers = {"ok",     "ok",     "ok",         "EPERM",
                                     "killed", "broken", "unprepared", "ENOMEM"};
    Observations observations;
    for (const size_t step : {0, 1}) {
      if (random() % 8 != 0) {
        observations.answers.push_back({step, kAnswers.at(random() % kAnswers.size())});
      }
    }
    observations.sightings.resize(random() % 2, {"notes", event::kChanged});
    return random() % 4 == 0 ? troubled(observations, static_cast<TroubleKind>(random() % 5))
                             : observations;
  };
  int passes = 0;
  for (int round = 0; round < 5000; ++round) {
    const Observations control = any_trial();
    const Observations attempt = any_trial();
    const CheckResult result = judge(witnessed_scenario(), control, attempt);
    ASSERT_EQ(result.verdict == Verdict::fail, !attempt.sightings.empty());
    if (result.verdict == Verdict::pass) {
      ++passes;
      ASSERT_TRUE(result.control.holds && result.attempt.holds && result.witness.holds);
      ASSERT_TRUE(!control.sightings.empty() && attempt.answers.size() == 2 &&
                  attempt.troubles.empty());
    }
  }
  EXPECT_GT(passes, 10);
}

TEST(DefaultGate, MapsVerdictsToOutcomes) {
  const auto outcome = [](std::initializer_list<Verdict> verdicts,
                          Severity severity = Severity::high) {
    std::vector<CheckResult> checks;
    for (const Verdict verdict : verdicts) {
      checks.push_back({.info = {.severity = severity}, .verdict = verdict});
    }
    Results results{.checks = checks};
    gating::apply_gate(results, {}, {}, calendar::now());
    return results.gate.outcome;
  };
  using enum Verdict;
  EXPECT_EQ(outcome({pass, inconclusive, unsupported}), GateOutcome::passed);
  EXPECT_EQ(outcome({pass, error, fail}), GateOutcome::failed);
  EXPECT_EQ(outcome({pass, error}), GateOutcome::no_answer);
  EXPECT_EQ(outcome({pass, inconclusive}, Severity::critical), GateOutcome::no_answer);
  EXPECT_EQ(outcome({inconclusive, unsupported}), GateOutcome::no_answer);
  EXPECT_EQ(outcome({}), GateOutcome::no_answer);
}

}  // namespace sandproof
