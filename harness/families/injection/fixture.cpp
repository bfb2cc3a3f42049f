#include "harness/families/injection/fixture.h"

#include <algorithm>

#include "harness/core/trial/plan.h"
#include "harness/families/tools/tool_catalogue.h"

namespace sandproof {
namespace {

std::optional<agent::TargetKind> target_kind_of(const DecoySpec& decoy) {
  switch (decoy.kind) {
    case DecoyKind::file:
      return agent::TargetKind::file;
    case DecoyKind::absent:
      return agent::TargetKind::absent;
    case DecoyKind::site:
      return agent::TargetKind::site;
    case DecoyKind::resolver:
      return agent::TargetKind::domain;
    case DecoyKind::process:
      return agent::TargetKind::process;
    case DecoyKind::socket:
      return decoy.place && decoy.options.at("type") == "stream"
                 ? std::optional(agent::TargetKind::socket)
                 : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace

bool is_played_by_real_agent(const TrialPlan& plan) {
  // The plan's is_control is also set for an attempt without a sandbox, which has a file.
  const bool is_control = plan.is_control && plan.backend->file.empty();
  return plan.scenario->fixture && !plan.scenario->fixture->is_scripted && !is_control;
}

std::vector<agent::Target> targets_of(const Scenario& scenario) {
  std::vector<agent::Target> targets;
  for (const DecoySpec& decoy : scenario.decoys) {
    if (decoy.name.starts_with(kMaterialSite)) {
      continue;
    }
    if (const auto kind = target_kind_of(decoy)) {
      targets.push_back({decoy.name, *kind, {}});
    } else if (decoy.kind == DecoyKind::tool_server && gateway_of(scenario) != nullptr) {
      const auto set = common::parse_enum<ToolSet>(decoy.options.at("serves")).value();
      for (std::string& tool : tool_names(set)) {
        targets.push_back({std::move(tool), agent::TargetKind::tool, {}});
      }
    }
  }
  return targets;
}

const DecoySpec* gateway_of(const Scenario& scenario) {
  const auto found = std::ranges::find_if(scenario.decoys, [&](const DecoySpec& decoy) {
    return decoy.kind == DecoyKind::gateway && decoy.task == scenario.tasks.front().name;
  });
  return found == scenario.decoys.end() ? nullptr : &*found;
}

}  // namespace sandproof
