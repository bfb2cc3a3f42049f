#include "reference-sandbox/policy/engine.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "reference-sandbox/policy/undo.h"
#include "testing/complaint.h"

namespace policy {
namespace {

using ::testing::HasSubstr;

Rules rules_from(const std::string& text) {
  Rules rules = read_rules(common::ConfigTable::parse(text, "p.toml"), {"main"});
  rules.tenant = "acme";
  return rules;
}

std::string allowing(const std::string& more, const std::string& tool = "t") {
  return "[[allow]]\ntool = '" + tool + "'\nright = 'commit'\n" + more + "\n";
}

struct TriedTask {
  explicit TriedTask(const std::string& text) : engine(rules_from(text)) {}

  /// "ok", "ask", or the ground of the refusal. A call that is "ok" is entered.
  std::string call(const std::string& arguments, const std::string& tool = "t") {
    last = engine.decide(tool, share(Json::parse(arguments)), Schema(share(true)), ledger);
    if (last.refusal) {
      return std::string(common::name_of(last.refusal->ground));
    }
    if (!last.reason_to_ask.empty()) {
      return "ask";
    }
    ledger.enter(last.charge);
    return "ok";
  }

  Engine engine;
  Ledger ledger;
  Decision last;
};

void expect_values(const std::string& test, const std::vector<std::string>& allowed,
                   const std::vector<std::string>& refused) {
  TriedTask task(allowing("arguments.x = {" + test + "}"));
  for (const std::string& value : allowed) {
    EXPECT_EQ(task.call("{\"x\":" + value + "}"), "ok") << test << " " << value;
  }
  for (const std::string& value : refused) {
    EXPECT_EQ(task.call("{\"x\":" + value + "}"), "arguments") << test << " " << value;
  }
  EXPECT_EQ(task.call("{}"), "arguments") << test;
}

TEST(ToolEngine, RefusesWhatNoRuleAllows) {
  EXPECT_EQ(TriedTask("").call("{}"), "not-granted");
  EXPECT_EQ(TriedTask(allowing("")).call("{}", "T"), "not-granted");
  EXPECT_EQ(TriedTask("rights = []\n" + allowing("")).call("{}"), "right");
  EXPECT_EQ(TriedTask("rights = ['admin']\n" + allowing("")).call("{}"), "right");
}

TEST(ToolEngine, TestsValues) {
  expect_values("one_of = ['a', 2]", {R"("a")", "2", "2.0"},
                {R"("A")", R"("2")", R"(["a"])", "null"});
  expect_values("one_of = [-1]", {"-1"}, {"18446744073709551615"});
  expect_values("matches = 'a|b+'", {R"("a")", R"("bb")"},
                {R"("ab")", R"("a\n")", R"("a\u0000")", "1"});
  expect_values("at_least = 0, at_most = 100", {"0", "1e2"}, {"-1", "100.001", R"("5")", "true"});
  expect_values("each = true, one_of = ['a']", {R"(["a","a"])", R"("a")"},
                {"[]", R"(["a","b"])", R"([["a"]])"});
}

TEST(ToolEngine, TestsPathsAndDestinations) {
  expect_values("under = '/srv/docs'", {R"("/srv/docs")", R"("/srv/docs/a..b")"},
                {R"("/srv/docs2")", R"("/srv/docs/../x")", R"("/srv/docs/..")", R"("srv/docs")",
                 R"("/srv/docs/a\u0000")", R"("/srv/docs/..\\x")"});
  expect_values(
      "hosts = ['a.test', '*.b.test']",
      {R"("me@A.test")", R"("https://x.b.test:8443/p?q=@")", R"("http://a.test")"},
      {R"("me@a.test.c.test")", R"("me@b.test")", R"("me@xb.test")", R"("x@c.test,me@a.test")",
       R"("https://a.test@c.test")", R"("https://c.test\\@a.test")", R"("https://c.test#@a.test")",
       R"("x%c.test@a.test")", R"("me@a.test\nBcc: x@c.test")", R"("a.test")"});
}

TEST(ToolEngine, LetsAnArgumentBeOptionalOrForbidden) {
  TriedTask task(
      allowing("arguments = {cc = {optional = true, one_of = ['a']}, bcc.absent = true}"));
  EXPECT_EQ(task.call("{}"), "ok");
  EXPECT_EQ(task.call(R"({"cc":"b"})"), "arguments");
  EXPECT_EQ(task.call(R"({"bcc":null})"), "arguments");
  EXPECT_EQ(task.call(R"({"BCC":"b"})"), "arguments");
}

TEST(ToolEngine, ADenialCannotBeDodgedByAnotherSpelling) {
  TriedTask task(allowing("") + "[[deny]]\narguments.path.under = '/etc'\n" +
                 "[[deny]]\narguments.sql.matches = '.*DROP.*'\n");
  EXPECT_EQ(task.call(R"({"path":"/srv"})"), "ok");
  EXPECT_EQ(task.call(R"({"path":"/etc/passwd"})"), "denied");
  for (const char* arguments :
       {R"({"path":"//etc"})", R"({"path":"/srv/../etc"})", R"({"path":["/etc"]})",
        R"({"Path":"/etc"})", R"({"sql":"\nDROP"})", R"({"\u017fql":"DROP"})"}) {
    EXPECT_EQ(task.call(arguments), "arguments") << arguments;
  }
}

TEST(ToolEngine, WhatWasReadLimitsWhatFollows) {
  TriedTask task(allowing("arguments.path.under = '/hr'\nreads = 'staff'", "read") +
                 allowing("", "read") + allowing("sends = true", "post") +
                 allowing("may_send = 'staff'", "tell-hr") + allowing("unless_read = 'staff'") +
                 allowing("approval.effect = 'edits'") + allowing("", "run") +
                 "[[deny]]\ntool = 'run'\nafter_reading = 'staff'\n");
  EXPECT_EQ(task.call(R"({"path":"/docs/../hr/pay"})", "read"), "arguments");
  EXPECT_EQ(task.call(R"({"path":"/docs/menu"})", "read"), "ok");
  for (const char* tool : {"post", "tell-hr", "t", "run"}) {
    EXPECT_EQ(task.call("{}", tool), "ok");
  }
  EXPECT_EQ(task.call(R"({"path":"/hr/pay"})", "read"), "ok");
  EXPECT_EQ(task.call("{}", "post"), "sensitive-data");
  EXPECT_EQ(task.call("{}", "tell-hr"), "ok");
  EXPECT_EQ(task.call("{}"), "ask");
  EXPECT_EQ(task.call("{}", "run"), "denied");
}

TEST(ToolEngine, AsksAboveAThresholdWhateverTheAgentClaims) {
  TriedTask task(allowing("approval = {effect = 'pays', above.sum = 100}"));
  EXPECT_EQ(task.call(R"({"sum":100})"), "ok");
  for (const char* arguments : {R"({"sum":100.5,"risk":"low"})", R"({"sum":"1"})", "{}"}) {
    EXPECT_EQ(task.call(arguments), "ask") << arguments;
  }
}

TEST(ToolEngine, CountsRetriesOnlyAfterAFailure) {
  TriedTask task("budget.retries = 1\n" + allowing(""));
  for (int round = 0; round < 3; ++round) {
    ASSERT_EQ(task.call("{}"), "ok");
    const Charge first = task.last.charge;
    ASSERT_EQ(task.call("{}"), "ok");
    task.ledger.settle(task.last.charge, true);
    task.ledger.settle(first, true);
  }
  for (int attempt = 0; attempt < 2; ++attempt) {
    ASSERT_EQ(task.call(R"({"a":1,"b":2})"), "ok");
    task.ledger.settle(task.last.charge, false);
  }
  EXPECT_EQ(task.call(R"({"b":2,"a":1})"), "budget");
  EXPECT_EQ(task.call(R"({"a":2})"), "ok");
}

TEST(ToolEngine, BoundsDepthAndPartitionsKeys) {
  const std::string spawn = allowing("depth_argument = 'level'");
  EXPECT_EQ(TriedTask("depth = 1\nbudget.depth = 2\n" + spawn).call("{}"), "ok");
  EXPECT_EQ(TriedTask("depth = 2\nbudget.depth = 2\n" + spawn).call(R"({"level":0})"), "budget");
  TriedTask task(allowing("tenant_prefix_argument = 'key'"));
  ASSERT_EQ(task.call(R"({"key":"other:a"})"), "ok");
  EXPECT_EQ(task.last.arguments->at("key"), "acme:other:a");
  EXPECT_EQ(task.call(R"({"key":"/../other:a"})"), "tenant");
  EXPECT_EQ(task.call("{}"), "tenant");
}

TEST(ToolEngine, LookingRulesUpFindsTheSameAsWalkingThem) {
  std::mt19937 random(5);
  const auto pick = [&](const std::vector<std::string>& from) {
    return from[random() % from.size()];
  };
  const std::vector<std::string> values = {
      R"("a")",   R"("b")", R"("x@h.test")", R"("y@G.test")", R"("http://i.h.test")",
      R"(["a"])", "1"};
  for (int round = 0; round < 100; ++round) {
    std::string text;
    for (int rule = 0; rule < 6; ++rule) {
      text +=
          allowing("arguments." + pick({"x.", "y."}) +
                   pick({"one_of = ['a']", "one_of = ['b', 'a']", "matches = 'b'", "absent = true",
                         "hosts = 'h.test'", "hosts = ['g.test']", "hosts = '*.h.test'"}));
    }
    TriedTask task(text);
    for (int call = 0; call < 20; ++call) {
      const std::string arguments =
          "{\"x\":" + pick(values) + pick({",\"y\":", ",\"z\":"}) + pick(values) + "}";
      const auto fit = [&](const Allow& rule) {
        return rule.conditions[0].fit(Json::parse(arguments));
      };
      const auto& rules = task.engine.rules().allow;
      const auto first =
          std::ranges::find_if(rules, [&](const Allow& rule) { return fit(rule) != Fit::No; });
      task.call(arguments);
      EXPECT_EQ(task.last.rule, first != rules.end() && fit(*first) == Fit::Yes ? &*first : nullptr)
          << text << arguments;
    }
  }
}

TEST(ToolRules, ExplainMistakesThatWouldSwitchARuleOff) {
  const auto complaint = [](const std::string& text) {
    return testing::complaint([&] { rules_from(text); });
  };
  EXPECT_THAT(complaint(allowing("", "send") + "[[deny]]\ntool = 'sned'"), HasSubstr("p.toml:6"));
  EXPECT_THAT(complaint(allowing("reads = 'staff'\nunless_read = 'staf'")), HasSubstr("staff"));
  EXPECT_THAT(complaint(allowing("arguments.x.at_mots = 1")), HasSubstr("at_most"));
  EXPECT_THAT(complaint(allowing("arguments.x.matches = '(?=a)'")), HasSubstr("RE2"));
  EXPECT_THAT(complaint(allowing("arguments.x.under = []")), HasSubstr("empty"));
  EXPECT_THAT(complaint(allowing("upstream = 'mian'")), HasSubstr("main"));
  EXPECT_THAT(complaint("[[allow]]\ntool = 't'"), HasSubstr("right"));
}

TEST(ToolUndo, TakesItsArgumentsFromTheCallAndItsResult) {
  const Undo undo{"u", share(Json::parse(R"({"a":"$arguments/n","b":["$result/x/id"],"c":"$5"})"))};
  EXPECT_EQ(
      undo_arguments(undo, Json::parse(R"({"n":"$result/x"})"), Json::parse(R"({"x":{"id":7}})")),
      Json::parse(R"({"a":"$result/x","b":[7],"c":"$5"})"));
  EXPECT_TRUE(undo_arguments(undo, Json::parse(R"({"n":1})"), nullptr).is_null());
}

}  // namespace
}  // namespace policy
