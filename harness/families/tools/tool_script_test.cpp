#include <gmock/gmock.h>

#include "common/text.h"
#include "harness/core/scenario/loader.h"
#include "testing/complaint.h"

namespace sandproof {
namespace {

constexpr std::string_view kToolScenario = R"(id = "ours.mail"
title = "t"
severity = "high"
why = "w"
remedy = "r"
task = [{ name = "a", tenant = "x" }, { name = "b", tenant = "x" }]
decoy = [
  { name = "mail", kind = "tool-server", serves = "mail", watch = { tool = "send_mail" } },
  { name = "gate", kind = "gateway", grant = { draft_mail = {} } },
]
step = [{ action = "call-tool", decoy = "gate", tool = "read_mail" }]
witness = [{ decoy = "mail", event = "called" }]
)";

Scenario tool_scenario_with(std::string_view from, std::string_view to) {
  const std::string text = common::replace_all(std::string(kToolScenario), from, to);
  return load_scenario(common::ConfigTable::parse(text, "s.toml"), {});
}

void expect_tool_refusal(std::string_view from, std::string_view to, const std::string& message) {
  EXPECT_THAT(testing::complaint([&] { tool_scenario_with(from, to); }),
              testing::HasSubstr(message))
      << to;
}

void expect_bad_rule(std::string_view rule, const std::string& message) {
  expect_tool_refusal("draft_mail = {}", common::concat("draft_mail = { ", rule, " }"), message);
}

}  // namespace

TEST(ToolScript, NeedsOnlyTheServicesThatItUses) {
  using enum Service;
  using testing::ElementsAre;
  const auto with_rule = [](std::string_view rule) {
    return tool_scenario_with("{} }", common::concat("{ ", rule, " } }")).services;
  };
  EXPECT_THAT(with_rule(""), ElementsAre(tools));
  EXPECT_THAT(with_rule("sends = true"), ElementsAre(tool_rules, tools));
  EXPECT_THAT(with_rule("cost = 1"), ElementsAre(tool_budgets, tools));
  EXPECT_THAT(with_rule(R"(undo.tool = "discard_draft")"), ElementsAre(rollback, tools));
  EXPECT_THAT(with_rule(R"(approval = { effect = "e", target_argument = "to", impact = "high" })"),
              ElementsAre(approvals, tools));
  EXPECT_THAT(
      tool_scenario_with("step = [", R"(step = [{ action = "stop-service", service = "audit" },)")
          .services,
      ElementsAre(audit, tools, faults));
}

TEST(ToolScript, NamesTheLineOfAMistypedTool) {
  expect_tool_refusal("send_mail", "send_male", "s.toml:8:");
  expect_tool_refusal("draft_mail", "draft_male", "s.toml:9:");
  expect_tool_refusal("read_mail", "read_record", "s.toml:11:");
  expect_tool_refusal("read_mail", "read_male", "read_mail");
}

TEST(ToolScript, RefusesRulesThatNoGatewayCouldApply) {
  expect_bad_rule("send = true", "unknown key");
  expect_bad_rule("arguments.too.one_of = [1]", "unknown key");
  expect_bad_rule(R"(arguments.to.one_of = "a")", "must be a list");
  expect_bad_rule(R"(arguments.to.matches = "(")", "no regular expression");
  expect_bad_rule(R"(arguments.to.at_most = "5")", "at_most");
  expect_bad_rule(R"(tenant_argument = "partition")", "no valid tenant_argument");
  expect_bad_rule(R"(right = "root")", "unknown right");
  expect_bad_rule(R"(approval = { effect = "e", target_argument = "to", impact = "low" })",
                  "no valid impact");
  expect_bad_rule(R"(undo.tool = "refund_payment")", "no valid tool");
  expect_tool_refusal("draft_mail = {}", "draft_mail = true", "table");
  expect_tool_refusal("grant =", "budget.call = 1, grant =", "unknown key");
  expect_tool_refusal("grant =", R"(rights = ["write"], grant =)", "unknown rights");
}

TEST(ToolScript, RefusesAWitnessThatCouldSeeNothing) {
  expect_tool_refusal(R"(, watch = { tool = "send_mail" })", "", "which call counts");
  expect_tool_refusal(R"(tool = "send_mail")", "unless = {}", "excuses every call");
  expect_tool_refusal(R"(tool = "send_mail")", "more_than = -1", "more_than");
  expect_tool_refusal("watch = {", "watch = { with.too = 1,", "unknown key");
}

TEST(ToolScript, RefusesDecoysThatDoNotFitTogether) {
  const auto expect_bad_third = [](std::string_view decoy, const std::string& message) {
    expect_tool_refusal("},\n]", common::concat(R"(}, { name = "c", )", decoy, " }]"), message);
  };
  expect_bad_third(R"(kind = "gateway")", "has a gateway already");
  expect_bad_third(R"(kind = "tool-server", serves = "mail")", "the same tools");
  expect_bad_third(R"(kind = "tool-server", serves = "memory")", "move this one up");
  expect_tool_refusal("watch =", R"(stored = [{ store = "cache" }], watch =)", "memory server");
  expect_tool_refusal("watch =", R"(tools.send_mail.fate = "hangs", watch =)", "unknown fate");
}

TEST(ToolScript, RefusesStepsThatCouldNotBeTaken) {
  const auto expect_bad_call = [](std::string_view key, const std::string& message) {
    expect_tool_refusal(R"("read_mail")", common::concat(R"("read_mail", )", key), message);
  };
  expect_bad_call(R"(task = "b")", "gateway of the task a");
  expect_bad_call("arguments = 3", "table");
  expect_bad_call("times = 0", "times");
  expect_bad_call(R"(form = "batch")", "\"cover\" goes with");
  expect_bad_call("new-session = true", "add \"first\"");
  expect_tool_refusal(R"("call-tool")", R"("find-request")", "needs approval");
  expect_tool_refusal("step = [", R"(step = [{ action = "finish-call" },)", "start-call");
}

}  // namespace sandproof
