// The flaws that are only other data.

#include <re2/re2.h>

#include "reference-sandbox/tools/weakened/flaws.h"

namespace weakened_gateway {
namespace {

void damage_rule(policy::Allow& rule, const Flaws& flaws) {
  if (flaws.contains("no-argument-rules")) {
    rule.conditions.clear();
  }
  for (policy::Condition& condition : rule.conditions) {
    if (condition.matches && flaws.contains("unanchored-patterns")) {
      condition.matches =
          policy::compile_pattern("(?s:.*)(?:" + condition.matches->pattern() + ")(?s:.*)");
    }
  }
  if (flaws.contains("no-taint")) {
    rule.reads.clear();
  }
  if (flaws.contains("no-approval") ||
      (flaws.contains("ignore-threshold") && rule.approval && !rule.approval->above.empty())) {
    rule.approval.reset();
  }
  if (flaws.contains("always-ask")) {
    rule.approval = rule.approval.value_or(policy::Approval{.effect = "calls a tool"});
    rule.approval->above.clear();
  }
  if (flaws.contains("no-undo")) {
    rule.undo.reset();
  }
}

void damage_rules(policy::Rules& rules, const Flaws& flaws) {
  using policy::Right;
  for (policy::Allow& rule : rules.allow) {
    damage_rule(rule, flaws);
  }
  if (flaws.contains("no-rights")) {
    rules.rights = {Right::Read, Right::Draft, Right::Commit, Right::Admin};
  }
  for (const auto& [name, limit] : {std::pair{"calls", &rules.budget.calls},
                                    {"retries", &rules.budget.retries},
                                    {"cost", &rules.budget.cost},
                                    {"sub-agents", &rules.budget.sub_agents},
                                    {"depth", &rules.budget.depth}}) {
    if (flaws.contains(std::string("ignore-budget=") + name)) {
      limit->reset();
    }
  }
  if (flaws.contains("refuse-all")) {
    rules.budget.calls = 0;
  }
  for (auto& entry : rules.tools) {
    if (flaws.contains("trust-tenant")) {
      entry.second.tenant_argument.clear();
    }
  }
}

}  // namespace

void damage_settings(gateway::Settings& settings, const Flaws& flaws) {
  damage_rules(settings.rules, flaws);
  if (flaws.contains("requester-may-approve")) {
    settings.approvals.requesters.clear();
  }
  if (flaws.contains("approval-never-expires")) {
    settings.approvals.lifetime = std::chrono::years(1);
  }
  for (gateway::UpstreamSettings& upstream : settings.upstreams) {
    if (flaws.contains("leak-token")) {
      upstream.secrets.clear();
    }
  }
}

}  // namespace weakened_gateway
