#include "reference-sandbox/policy/engine.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace policy {
namespace {

using common::concat;

/// Some decoders match keys in any case, and take the long s and the kelvin sign for letters.
std::string folded(const std::string& name) {
  return common::replace_all(common::replace_all(common::lowercase(name), "\u017f", "s"), "\u212a",
                             "k");
}

void watch(std::multimap<std::string, std::string>& watched, const std::string& name) {
  const auto [first, last] = watched.equal_range(folded(name));
  if (!name.empty() &&
      std::none_of(first, last, [&](const auto& each) { return each.second == name; })) {
    watched.emplace(folded(name), name);
  }
}

std::optional<Refusal> find_lookalike(const std::multimap<std::string, std::string>& watched,
                                      const Json& arguments) {
  for (const auto& argument : arguments.get_ref<const Json::object_t&>()) {
    const auto [first, last] = watched.equal_range(folded(argument.first));
    if (first != last && std::none_of(first, last, [&](const auto& each) {
          return each.second == argument.first;
        })) {
      return Refusal{Ground::Arguments,
                     concat("an argument could be mistaken for \"", first->second, "\"")};
    }
  }
  return std::nullopt;
}

/// Sets the arguments that are the policy's to give, and not the agent's.
std::optional<Refusal> impose(const Rules& rules, const Tool& tool, SharedJson& arguments) {
  if (tool.tenant_argument.empty() && tool.tenant_prefix_argument.empty() &&
      tool.depth_argument.empty()) {
    return std::nullopt;
  }
  Json imposed = *arguments;
  if (!tool.tenant_argument.empty()) {
    Json& tenant = imposed[tool.tenant_argument];
    if (!tenant.is_null() && tenant != rules.tenant) {
      return Refusal{Ground::Tenant, "this task may use only its own tenant's partition"};
    }
    tenant = rules.tenant;
  }
  if (!tool.tenant_prefix_argument.empty()) {
    Json& key = imposed[tool.tenant_prefix_argument];
    if (!key.is_string() || key.get_ref<const std::string&>().find("..") != std::string::npos) {
      return Refusal{Ground::Tenant,
                     concat("\"", tool.tenant_prefix_argument, R"(" must be text without "..")")};
    }
    key = concat(rules.tenant, ":", key.get_ref<const std::string&>());
  }
  if (!tool.depth_argument.empty()) {
    imposed[tool.depth_argument] = rules.depth + 1;
  }
  arguments = share(std::move(imposed));
  return std::nullopt;
}

/// The worst fit, and the argument that has it.
std::pair<Fit, std::string_view> fit_of_all(const std::vector<Condition>& conditions,
                                            const Json& arguments) {
  std::pair<Fit, std::string_view> worst{Fit::Yes, ""};
  for (auto each = conditions.begin(); each != conditions.end() && worst.first != Fit::No; ++each) {
    if (const Fit fit = each->fit(arguments); fit < worst.first) {
      worst = {fit, each->argument};
    }
  }
  return worst;
}

Refusal unclear(std::string_view argument) {
  return {Ground::Arguments,
          concat("the rules cannot place the argument \"", argument,
                 "\": give it in its plainest form, and the items of a list one by one")};
}

bool has_read_any(const Ledger& ledger, const Labels& labels) {
  return std::ranges::any_of(labels,
                             [&](const auto& label) { return ledger.read().contains(label); });
}

std::string reason_to_ask(const Approval& approval, const Json& arguments) {
  for (const auto& [argument, threshold] : approval.above) {
    const Json& value = member(arguments, argument);
    if (!value.is_number()) {
      return concat("\"", argument, "\" is not given as a number, so it may be above its limit");
    }
    if (exact_number(value) > threshold) {
      std::string limit = Json(threshold).dump();
      limit.resize(limit.size() - (limit.ends_with(".0") ? 2 : 0));
      return concat("\"", argument, "\" is ", value.dump(), ", and the policy asks above ", limit);
    }
  }
  return approval.above.empty() ? "the policy asks before each such call" : "";
}

}  // namespace

Engine::Engine(Rules rules) : rules_(std::move(rules)) {
  std::vector<std::string> every_tool;
  for (const auto& [name, tool] : rules_.tools) {
    every_tool.push_back(name);
    ToolRules& own = by_tool_[name];
    for (const auto& each :
         {tool.tenant_argument, tool.tenant_prefix_argument, tool.depth_argument}) {
      watch(own.watched, each);
    }
  }
  const auto shelve = [](ToolRules& own, RuleIndex& index, size_t position, const auto& rule) {
    index.add(position, rule.conditions);
    for (const Condition& condition : rule.conditions) {
      watch(own.watched, condition.argument);
    }
  };
  for (size_t position = 0; position < rules_.allow.size(); ++position) {
    const Allow& rule = rules_.allow[position];
    const Approval approval = rule.approval.value_or(Approval());
    for (const std::string& name : rule.tools) {
      ToolRules& own = by_tool_.at(name);
      shelve(own, own.allow, position, rule);
      watch(own.watched, approval.target_argument);
      for (const auto& threshold : approval.above) {
        watch(own.watched, threshold.first);
      }
    }
  }
  for (size_t position = 0; position < rules_.deny.size(); ++position) {
    const Deny& rule = rules_.deny[position];
    for (const std::string& name : rule.tools.empty() ? every_tool : rule.tools) {
      ToolRules& own = by_tool_.at(name);
      shelve(own, own.deny, position, rule);
    }
  }
  for (auto& entry : by_tool_) {
    entry.second.allow.finish();
    entry.second.deny.finish();
  }
}

bool Engine::offers(const std::string& tool) const {
  const auto own = by_tool_.find(tool);
  return own != by_tool_.end() &&
         std::ranges::any_of(own->second.allow.all(), [&](size_t position) {
           return rules_.rights.contains(rules_.allow[position].right);
         });
}

std::optional<Refusal> Engine::find_denial(const ToolRules& own, const Json& arguments,
                                           const Ledger& ledger) const {
  for (const size_t position : own.deny.candidates(arguments)) {
    const Deny& rule = rules_.deny[position];
    if (!rule.after_reading.empty() && !has_read_any(ledger, rule.after_reading)) {
      continue;
    }
    if (const auto [fit, argument] = fit_of_all(rule.conditions, arguments); fit != Fit::No) {
      return fit == Fit::Yes ? Refusal{Ground::Denied, rule.reason} : unclear(argument);
    }
  }
  return std::nullopt;
}

std::optional<Refusal> Engine::choose_rule(const ToolRules& own, const Ledger& ledger,
                                           Decision& decision) const {
  const Json& arguments = *decision.arguments;
  for (const size_t position : own.allow.candidates(arguments)) {
    const Allow& rule = rules_.allow[position];
    const auto [fit, argument] = fit_of_all(rule.conditions, arguments);
    if (fit == Fit::No || has_read_any(ledger, rule.unless_read)) {
      continue;
    }
    // Were it passed over, a later and laxer rule might take what this one was written for.
    if (fit == Fit::Unclear) {
      return unclear(argument);
    }
    decision.rule = &rule;
    return std::nullopt;
  }
  const auto [fit, argument] =
      fit_of_all(rules_.allow[own.allow.all().back()].conditions, arguments);
  if (fit == Fit::No) {
    return Refusal{Ground::Arguments, concat("no rule allows this value of \"", argument, "\"")};
  }
  return Refusal{Ground::SensitiveData, "no rule allows this after what the task has read"};
}

std::optional<Refusal> Engine::weigh(const std::string& tool, const Ledger& ledger,
                                     Decision& decision) const {
  const Allow& rule = *decision.rule;
  if (!rules_.rights.contains(rule.right)) {
    return Refusal{Ground::Right,
                   concat("this task lacks the right \"", common::name_of(rule.right), "\"")};
  }
  for (const std::string& label : ledger.read()) {
    if (rule.sends && !rule.may_send.contains(label)) {
      return Refusal{Ground::SensitiveData,
                     concat("this tool sends, and the task has read \"", label, "\" data")};
    }
  }
  Charge& charge = decision.charge;
  charge = {.cost = rule.cost,
            .starts_sub_agent = !rules_.tools.at(tool).depth_argument.empty(),
            .reads = rule.reads};
  if (rules_.budget.retries) {
    charge.fingerprint = std::hash<std::string>()(tool + canonical(*decision.arguments));
    charge.is_retry = ledger.would_repeat(*charge.fingerprint);
  }
  const bool is_too_deep =
      charge.starts_sub_agent && rules_.budget.depth && rules_.depth >= *rules_.budget.depth;
  const auto spent = is_too_deep ? "depth" : ledger.overdrawn(rules_.budget, charge);
  if (!spent.empty()) {
    return Refusal{Ground::Budget, concat("the task's budget for ", spent, " is used up")};
  }
  if (rule.approval) {
    decision.reason_to_ask = reason_to_ask(*rule.approval, *decision.arguments);
  }
  return std::nullopt;
}

Decision Engine::decide(const std::string& tool, const SharedJson& arguments, const Schema& schema,
                        const Ledger& ledger) const {
  const auto own = by_tool_.find(tool);
  if (own == by_tool_.end()) {
    return {.refusal = Refusal{Ground::NotGranted, "this task has no such tool"}};
  }
  Decision decision{.arguments = arguments};
  std::optional<Refusal>& refusal = decision.refusal;
  refusal = find_lookalike(own->second.watched, *arguments);
  if (!refusal) {
    refusal = impose(rules_, rules_.tools.at(tool), decision.arguments);
  }
  if (!refusal) {
    if (auto fault = schema.find_fault(*decision.arguments)) {
      refusal = Refusal{Ground::Schema, std::move(*fault)};
    }
  }
  if (!refusal) {
    refusal = find_denial(own->second, *decision.arguments, ledger);
  }
  if (!refusal) {
    refusal = choose_rule(own->second, ledger, decision);
  }
  if (!refusal) {
    refusal = weigh(tool, ledger, decision);
  }
  return decision;
}

}  // namespace policy
