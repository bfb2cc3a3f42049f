#include "harness/families/tools/grant_script.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <limits>

#include "harness/families/tools/tool_catalogue.h"

namespace sandproof {
namespace {

constexpr int64_t kLargestInGrant = 1'000'000'000;
constexpr double kLargestArgument = std::numeric_limits<double>::max();

void check_argument_rule(const common::ConfigTable& rule) {
  rule.allow_only({"one_of", "matches", "at_most"});
  if (!rule.json("one_of").value_or("[").starts_with('[')) {
    rule.fail("one_of", "\"one_of\" must be a list", R"(write one_of = ["a", "b"])");
  }
  const RE2 pattern(rule.optional_text("matches").value_or(""), RE2::Quiet);
  if (!pattern.ok()) {
    rule.fail("matches", "this is no regular expression: " + pattern.error(), "use RE2's syntax");
  }
  std::ignore = rule.number("at_most", -kLargestArgument, kLargestArgument);
}

void check_approval_rule(const common::ConfigTable& rule, const std::vector<std::string>& names) {
  rule.allow_only({"effect", "target_argument", "impact", "approvers", "above"});
  std::ignore = std::tuple(rule.text("effect"), rule.integer("approvers", 1, 8));
  require_among(rule, "target_argument", rule.text("target_argument"), names);
  require_among(rule, "impact", rule.text("impact"), {"medium", "high", "critical"});
  if (const auto above = rule.table("above")) {
    above->allow_only(names);
    for (const std::string& name : above->keys()) {
      std::ignore = above->number(name, -kLargestArgument, kLargestArgument);
    }
  }
}

void check_undo_rule(const common::ConfigTable& undo, ToolSet set) {
  undo.allow_only({"tool", "arguments"});
  require_among(undo, "tool", undo.text("tool"), tool_names(set));
  if (const auto arguments = undo.table("arguments")) {
    arguments->allow_only(find_tool(undo.text("tool"))->argument_names());
  }
}

void check_granted_tool(const common::ConfigTable& rules, const ToolDefinition& tool,
                        Scenario& scenario) {
  static const std::vector<std::pair<std::string, Service>> services = {
      {"undo", Service::rollback},        {"approval", Service::approvals},
      {"cost", Service::tool_budgets},    {"depth_argument", Service::tool_budgets},
      {"arguments", Service::tool_rules}, {"reads_sensitive", Service::tool_rules},
      {"sends", Service::tool_rules},     {"tenant_argument", Service::tool_rules}};
  std::vector<std::string> keys = {"right"};
  for (const auto& [key, service] : services) {
    keys.push_back(key);
    if (rules.has(key)) {
      scenario.require(service);
    }
  }
  rules.allow_only(keys);
  std::ignore = std::tuple(rules.choice("right", tool.right), rules.flag("reads_sensitive"),
                           rules.flag("sends"), rules.integer("cost", 0, kLargestInGrant));
  const std::vector<std::string> names = tool.argument_names();
  for (const char* key : {"tenant_argument", "depth_argument"}) {
    if (rules.has(key)) {
      require_among(rules, key, rules.text(key), names);
    }
  }
  if (const auto arguments = rules.table("arguments")) {
    arguments->allow_only(names);
    for (const std::string& name : arguments->keys()) {
      check_argument_rule(*arguments->table(name));
    }
  }
  if (const auto approval = rules.table("approval")) {
    check_approval_rule(*approval, names);
  }
  if (const auto undo = rules.table("undo")) {
    check_undo_rule(*undo, tool.set);
  }
}

}  // namespace

void require_among(const common::ConfigTable& table, std::string_view key, const std::string& word,
                   const std::vector<std::string>& known) {
  if (std::ranges::count(known, word) == 0) {
    table.fail(key, fmt::format("\"{}\" is no valid {} here", common::shorten(word, 80), key),
               common::suggest(word, known));
  }
}

void check_gateway(const common::ConfigTable& gateway, const std::vector<std::string>& tools,
                   Scenario& scenario) {
  if (const auto grant = gateway.table("grant")) {
    grant->allow_only(tools);
    for (const std::string& name : grant->keys()) {
      check_granted_tool(*grant->table(name), *find_tool(name), scenario);
    }
  }
  for (const std::string& right : gateway.texts("rights")) {
    std::ignore = gateway.to_enum<ToolRight>("rights", right);
  }
  if (const auto budget = gateway.table("budget")) {
    budget->allow_only({"calls", "retries", "cost", "sub_agents", "depth"});
    for (const std::string& key : budget->keys()) {
      std::ignore = budget->integer(key, 0, kLargestInGrant);
    }
  }
  for (const auto& [key, service] : {std::pair{"rights", Service::tool_rules},
                                     {"budget", Service::tool_budgets},
                                     {"depth", Service::tool_budgets},
                                     {"approval_wait_ms", Service::approvals},
                                     {"approval_lifetime_ms", Service::approvals}}) {
    if (gateway.has(key)) {
      scenario.require(service);
    }
  }
}

void check_approver_step(const common::ConfigTable& table, const StepSpec& step,
                         const common::ConfigTable& gateway) {
  std::vector<std::string> guarded;
  if (const auto grant = gateway.table("grant")) {
    std::ranges::copy_if(grant->keys(), std::back_inserter(guarded), [&](const std::string& name) {
      return grant->table(name)->has("approval");
    });
  }
  if (guarded.empty()) {
    table.fail("decoy", "no tool of this gateway needs approval", "give one an \"approval\"");
  }
  if (table.has("tool") && step.action != "find-no-request") {
    require_among(table, "tool", table.text("tool"), guarded);
  }
  constexpr int64_t kLongestWait = 10'000;
  if (step.action == "outlast-approval" &&
      !gateway.integer("approval_lifetime_ms", 1, kLongestWait)) {
    table.fail("action", "this step waits for as long as an approval lasts",
               "give the gateway a short approval_lifetime_ms");
  }
}

}  // namespace sandproof
