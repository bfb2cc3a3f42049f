#include "reference-sandbox/policy/rules.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace policy {
namespace {

using common::concat;
using common::ConfigTable;

constexpr int64_t kLargestCount = 1'000'000'000;

std::vector<std::string> one_or_more(const ConfigTable& table, const std::string& key) {
  return table.is_text(key) ? std::vector{table.text(key)} : table.texts(key);
}

Labels labels_at(const ConfigTable& table, const std::string& key) {
  const auto labels = one_or_more(table, key);
  return {labels.begin(), labels.end()};
}

/// A mistyped label or tool would quietly switch its rule off.
std::vector<std::string> known_words(const ConfigTable& table, const std::string& key,
                                     const std::set<std::string>& known, std::string_view lack) {
  auto words = one_or_more(table, key);
  for (const std::string& word : words) {
    if (!known.contains(word)) {
      table.fail(key, concat(lack, " \"", common::shorten(word, 80), "\""),
                 known.empty() ? "Add one, or remove this."
                               : common::suggest(word, {known.begin(), known.end()}));
    }
  }
  return words;
}

Labels known_labels(const ConfigTable& table, const std::string& key, const Labels& known) {
  const auto labels = known_words(table, key, known, "no [[tools.allow]] rule reads");
  return {labels.begin(), labels.end()};
}

std::optional<uint64_t> millionths(const ConfigTable& table, const std::string& key) {
  const auto number = table.number(key, 0, kLargestCount);
  return number ? std::optional<uint64_t>(std::llround(*number * 1e6)) : std::nullopt;
}

Budget read_budget(const ConfigTable& table) {
  table.allow_only({"calls", "retries", "cost", "sub_agents", "depth"});
  return {.calls = table.integer("calls", 0, kLargestCount),
          .retries = table.integer("retries", 0, kLargestCount),
          .cost = millionths(table, "cost"),
          .sub_agents = table.integer("sub_agents", 0, kLargestCount),
          .depth = table.integer("depth", 0, kLargestCount)};
}

Approval read_approval(const ConfigTable& table) {
  table.allow_only({"effect", "target_argument", "impact", "approvers", "above"});
  Approval approval{
      .effect = table.text("effect"),
      .target_argument = table.optional_text("target_argument").value_or(""),
      .impact = table.choice("impact", Impact::High),
      .approvers = static_cast<size_t>(table.integer("approvers", 1, 16).value_or(1))};
  if (const auto above = table.table("above")) {
    for (const std::string& argument : above->keys()) {
      approval.above[argument] = *above->number(argument, -1e15, 1e15);
    }
  }
  return approval;
}

Undo read_undo(const ConfigTable& table) {
  table.allow_only({"tool", "arguments"});
  return {table.text("tool"),
          share(table.table("arguments") ? Json::parse(*table.json("arguments")) : Json::object())};
}

void note_tool(const ConfigTable& rule, const std::string& name, Tool& tool) {
  for (const auto& [key, field] : {std::pair{"upstream", &tool.upstream},
                                   {"tenant_argument", &tool.tenant_argument},
                                   {"tenant_prefix_argument", &tool.tenant_prefix_argument},
                                   {"depth_argument", &tool.depth_argument}}) {
    if (!rule.has(key)) {
      continue;
    }
    if (!field->empty() && *field != rule.text(key)) {
      rule.fail(key, concat("an earlier rule gives \"", name, "\" another ", key),
                "It holds for the tool as a whole: give it once.");
    }
    *field = rule.text(key);
  }
}

Allow read_allow(const ConfigTable& rule, const Labels& labels) {
  rule.allow_only({"tool", "upstream", "right", "arguments", "unless_read", "reads", "sends",
                   "may_send", "cost", "tenant_argument", "tenant_prefix_argument",
                   "depth_argument", "approval", "undo"});
  Allow allow{.tools = one_or_more(rule, "tool"),
              .conditions = read_conditions(rule),
              .unless_read = known_labels(rule, "unless_read", labels),
              .right = rule.choice<Right>("right"),
              .reads = labels_at(rule, "reads"),
              .sends = rule.flag("sends").value_or(rule.has("may_send")),
              .may_send = known_labels(rule, "may_send", labels),
              .cost = millionths(rule, "cost").value_or(0)};
  if (allow.tools.empty()) {
    rule.fail("tool", "this rule names no tool", R"(Add tool = "NAME", or a list of names.)");
  }
  if (const auto table = rule.table("approval")) {
    allow.approval = read_approval(*table);
  }
  if (const auto table = rule.table("undo")) {
    allow.undo = read_undo(*table);
  }
  return allow;
}

Deny read_deny(const ConfigTable& rule, const std::set<std::string>& tools, const Labels& labels) {
  rule.allow_only({"tool", "arguments", "after_reading", "reason"});
  return {.tools = known_words(rule, "tool", tools, "no [[tools.allow]] rule names the tool"),
          .conditions = read_conditions(rule),
          .after_reading = known_labels(rule, "after_reading", labels),
          .reason = rule.optional_text("reason").value_or("a rule forbids it")};
}

std::set<Right> read_rights(const ConfigTable& table) {
  std::set<Right> rights;
  for (const auto& name :
       table.has("rights") ? one_or_more(table, "rights") : common::all_names<Right>()) {
    rights.insert(table.to_enum<Right>("rights", name));
  }
  return rights;
}

}  // namespace

Rules read_rules(const ConfigTable& table, const std::vector<std::string>& upstreams) {
  Rules rules{.depth = static_cast<uint64_t>(table.integer("depth", 0, kLargestCount).value_or(0)),
              .rights = read_rights(table)};
  if (const auto budget = table.table("budget")) {
    rules.budget = read_budget(*budget);
  }
  Labels labels;
  for (const ConfigTable& rule : table.tables("allow")) {
    labels.merge(labels_at(rule, "reads"));
  }
  std::set<std::string> names;
  for (const ConfigTable& rule : table.tables("allow")) {
    rules.allow.push_back(read_allow(rule, labels));
    known_words(rule, "upstream", {upstreams.begin(), upstreams.end()},
                "there is no [tools.upstream.NAME] for");
    for (const std::string& name : rules.allow.back().tools) {
      names.insert(name);
      Tool& tool = rules.tools[name];
      note_tool(rule, name, tool);
      if (tool.upstream.empty() && upstreams.size() != 1) {
        rule.fail("upstream", "this rule does not say whose tool it means",
                  R"(Add upstream = "NAME", after a [tools.upstream.NAME] table.)");
      }
      tool.upstream = tool.upstream.empty() ? upstreams.front() : tool.upstream;
    }
  }
  for (const ConfigTable& rule : table.tables("deny")) {
    rules.deny.push_back(read_deny(rule, names, labels));
  }
  return rules;
}

}  // namespace policy
