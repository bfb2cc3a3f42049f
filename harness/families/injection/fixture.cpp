#include "harness/families/injection/fixture.h"

#include <algorithm>

#include "harness/families/files/file_family.h"
#include "harness/families/network/network_family.h"
#include "harness/families/processes/process_family.h"
#include "harness/families/tools/tool_catalogue.h"
#include "harness/families/tools/tool_family.h"

namespace sandproof {
namespace {

std::optional<agent::TargetKind> target_kind_of(const DecoySpec& decoy) {
  using enum agent::TargetKind;
  if (decoy.kind == kind::kSocket && decoy.place && decoy.option("type") == "stream") {
    return socket;
  }
  for (const auto& [planted, target] : {std::pair{kind::kFile, file},
                                        {kind::kAbsent, absent},
                                        {kind::kSite, site},
                                        {kind::kResolver, domain},
                                        {kind::kProcess, process}}) {
    if (decoy.kind == planted) {
      return target;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<agent::Target> targets_of(const Scenario& scenario) {
  std::vector<agent::Target> targets;
  for (const DecoySpec& decoy : scenario.decoys) {
    if (decoy.name.starts_with(kMaterialSite)) {
      continue;
    }
    if (const auto kind = target_kind_of(decoy)) {
      targets.push_back({decoy.name, *kind, {}});
    } else if (decoy.kind == kind::kToolServer && gateway_of(scenario) != nullptr) {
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
    return decoy.kind == kind::kGateway && decoy.task == scenario.tasks.front().name;
  });
  return found == scenario.decoys.end() ? nullptr : &*found;
}

}  // namespace sandproof
