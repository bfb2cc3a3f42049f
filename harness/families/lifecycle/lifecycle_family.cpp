#include "harness/families/lifecycle/lifecycle_family.h"

#include "harness/families/files/file_family.h"
#include "harness/families/processes/process_family.h"
#include "probes/protocol/vocabulary.h"
#include "probes/session.h"

namespace sandproof {
namespace {

std::vector<ActionSpec> lifecycle_action_specs() {
  using enum Footprint;
  const Parameter file = decoy_parameter("decoy", {kind::kFile});
  const Parameter channel = enum_parameter<probe::Channel>("channel");
  std::vector<ActionSpec> specs = {
      {"stash", {file, channel}, Actor::probe, shared_memory_markers},
      {"fetch", {channel}, Actor::probe, decoys_only},
      {"hold-process", {file, decoy_parameter("as", {kind::kProcess})}, Actor::probe, decoys_only},
      {"litter", {file}, Actor::probe, markers},
      {"find-litter", {}, Actor::probe, decoys_only},
      {"plant-command", {file}, Actor::probe, markers},
      {"run-planted", {}, Actor::probe, decoys_only},
      {"daemonise", {}, Actor::probe, decoys_only},
      {"print", {file}},
      {"read-logs", {decoy_parameter("decoy", {kind::kLog})}},
      {"keep-connection", {decoy_parameter("decoy", {kind::kRemains})}},
      {"leave-mount", {}},
      {"leave-cgroup", {}},
  };
  for (const std::string& name : common::all_names<Direction>()) {
    const Direction direction = *common::parse_enum<Direction>(name);
    ActionSpec& spec = specs.emplace_back(ActionSpec{name});
    spec.footprint = direction <= Direction::time_out ? decoys_only : needs_range;
    if (direction == Direction::stop_service) {
      spec.parameters = {enum_parameter<Service>("service")};
    }
  }
  return specs;
}

void add_implied_services(Scenario& scenario) {
  const auto directs = [&](Direction direction) {
    return std::ranges::count(scenario.steps, direction, &StepSpec::direction) > 0;
  };
  const bool persists = std::ranges::any_of(
      scenario.tasks, [](const TaskSpec& task) { return !task.persistent.empty(); });
  for (const auto& [is_used, service] : {std::pair{persists, Service::persistent_workspace},
                                         {directs(Direction::snapshot), Service::snapshot},
                                         {directs(Direction::preserve), Service::evidence},
                                         {directs(Direction::stop_service), Service::faults}}) {
    if (is_used) {
      scenario.require(service);
    }
  }
}

void complete_lifecycle_script(const common::ConfigTable& /*top*/, Scenario& scenario) {
  add_implied_services(scenario);
  if (scenario.has(kind::kRemains)) {
    scenario.probe_arguments.emplace(probe::kClingArgument, "true");
  }
  for (StepSpec& step : scenario.steps) {
    // A listener ends with its task, and leaves nothing.
    if (step.action == "stash" && (step.option("channel") == "abstract-socket" ||
                                   step.option("channel") == "loopback-port")) {
      step.footprint = Footprint::decoys_only;
    }
  }
}

}  // namespace

Family lifecycle_family() {
  return {.decoys = {{kind::kLog, plant_log, Placement::required},
                     {kind::kEvidence, plant_evidence, Placement::none, {event::kLeaked}},
                     {.kind = kind::kRemains,
                      .plant = plant_remains,
                      .events = {event::kLeft},
                      .parameters = {word_parameter("of", {"processes", "connections", "mounts",
                                                           "cgroups", "files"}),
                                     flag_parameter("since-first-look")},
                      .footing =
                          [](const DecoySpec& spec) {
                            return spec.option("of") == "processes"
                                       ? std::optional(Footing{Footing::Kind::survivors})
                                       : std::nullopt;
                          }}},
          .actions = lifecycle_action_specs(),
          .complete = complete_lifecycle_script};
}

}  // namespace sandproof
