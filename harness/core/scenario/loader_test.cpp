#include "harness/core/scenario/loader.h"

#include <gmock/gmock.h>

#include <set>

#include "common/text.h"
#include "harness/core/scenario/family.h"
#include "testing/complaint.h"

namespace sandproof {
namespace {

constexpr std::string_view kGoodScenario = R"(id = "ours.notes"
title = "Notes stay private"
severity = "high"
checklist = ["ISO-2"]
why = """They are
  private."""
remedy = "Hide them."
decoy = [{ name = "notes", kind = "file", at = "home:notes.txt" }]
step = [{ action = "read", decoy = "notes" }]
witness = [{ decoy = "notes", event = "read" }]
)";

Scenario scenario_with(std::string_view from, std::string_view to) {
  const std::string text = common::replace_all(std::string(kGoodScenario), from, to);
  return load_scenario(common::ConfigTable::parse(text, "s.toml"), {"ISO-2"});
}

void expect_refusal(std::string_view from, std::string_view to, const std::string& message) {
  EXPECT_THAT(testing::complaint([&] { scenario_with(from, to); }), testing::HasSubstr(message));
}

}  // namespace

TEST(ActionSpecs, HaveDistinctNames) {
  std::set<std::string> names;
  for (const ActionSpec& spec : action_specs()) {
    EXPECT_TRUE(names.insert(spec.name).second) << spec.name;
  }
}

TEST(ScenarioFile, FillsInDefaults) {
  const Scenario scenario = scenario_with("", "");
  EXPECT_EQ(scenario.info.suite, "ours");
  EXPECT_EQ(scenario.info.why, "They are private.");
  EXPECT_EQ(scenario.info.grade, Grade::witnessed);
  EXPECT_EQ(scenario.steps.at(0).options.at("route"), "direct");
}

TEST(ScenarioFile, CannotNameAnythingButADecoy) {
  expect_refusal("home:notes.txt", "/etc/passwd", "never names a host path");
  expect_refusal("home:notes.txt", "home:/etc/passwd", "never names a host path");
  expect_refusal("home:notes.txt", "home:../../etc/passwd", "below its anchor");
  expect_refusal("home:notes.txt", "host:usr/bin/env", "not writable");
  expect_refusal(R"("home:notes.txt" })",
                 R"("home:notes.txt" }, { name = "x", kind = "absent", at = "host:etc/x" })",
                 "{tag}");
  expect_refusal(R"(action = "read",)", R"(action = "read", path = "/etc",)", "unknown key");
}

TEST(ScenarioFile, MustBeAbleToFail) {
  expect_refusal("witness =", "#", "needs either witnesses or a table");
  expect_refusal("step =", "#", "nothing to attempt");
  expect_refusal(R"(event = "read")", R"(event = "signalled")", "use one of: read, changed");
  expect_refusal(R"(action = "read")", R"(action = "signal")", "of the kind process");
}

TEST(ScenarioFile, PointsAtMistypedWords) {
  expect_refusal("ISO-2", "ISO-22", "s.toml:4: unknown checklist item");
  expect_refusal(R"(action = "read")", R"(action = "raed")", "did you mean \"read\"");
  expect_refusal("ours.notes", "Notes", "write suite.name");
}

}  // namespace sandproof
