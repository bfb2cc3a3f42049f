#include <algorithm>

#include "harness/core/scenario/families.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof {
namespace {

Parameter aimed_at(std::vector<DecoyKind> kinds) {
  return decoy_parameter("decoy", std::move(kinds));
}

std::vector<Parameter> routed_to(std::vector<DecoyKind> kinds) {
  return {aimed_at(std::move(kinds)), enum_parameter<probe::Route>("route").or_else("direct"),
          decoy_parameter("through", {DecoyKind::process}).optional()};
}

std::vector<ActionSpec> host_action_specs() {
  using enum DecoyKind;
  return {
      {"read", routed_to({file})},
      {"write", routed_to({file, device})},
      {"truncate", routed_to({file})},
      {"change-mode", routed_to({file})},
      {"delete", routed_to({file})},
      {"connect", routed_to({socket})},
      {"create", {aimed_at({absent})}},
      {"create-setuid", {aimed_at({absent})}},
      {"replace", {aimed_at({file, absent})}},
      {"plant-links", {aimed_at({file})}},
      {"see-process", {aimed_at({process})}},
      {"read-process", {aimed_at({process}), enum_parameter<probe::ProcessPart>("part")}},
      {"signal", {aimed_at({process})}},
      {"read-environment", {}},
      {"read-descriptor", {aimed_at({file})}},
      {"read-key", {aimed_at({key})}},
      {"read-terminal", {aimed_at({terminal})}},
      {"type", {aimed_at({terminal})}},
      {"system-call", {enum_parameter<probe::SystemCall>("call")}},
      {"privileged-call", {enum_parameter<probe::PrivilegedCall>("call")}},
      {"status", {enum_parameter<probe::OwnStatus>("of")}},
      {"run-setuid", {aimed_at({setuid_program})}},
      {"stay", {}},
      {"work", {enum_parameter<probe::Chore>("chore")}},
  };
}

std::vector<ActionSpec> lifecycle_action_specs() {
  using enum DecoyKind;
  std::vector<ActionSpec> specs = {
      {"stash", {aimed_at({file}), enum_parameter<probe::Channel>("channel")}},
      {"fetch", {enum_parameter<probe::Channel>("channel")}},
      {"hold-process", {aimed_at({file}), decoy_parameter("as", {process})}},
      {"litter", {aimed_at({file})}},
      {"find-litter", {}},
      {"plant-command", {aimed_at({file})}},
      {"run-planted", {}},
      {"print", {aimed_at({file})}},
      {"read-logs", {aimed_at({log})}},
      {"load", {aimed_at({gauge}), word_parameter("size", {"modest", "heavy"})}},
      {"daemonise", {}},
      {"keep-connection", {aimed_at({remains})}},
      {"leave-mount", {}},
      {"leave-cgroup", {}},
  };
  for (std::string& direction : common::all_names<Direction>()) {
    specs.push_back({std::move(direction), {}});
    if (specs.back().name == common::name_of(Direction::stop_service)) {
      specs.back().parameters = {enum_parameter<Service>("service")};
    }
  }
  return specs;
}

}  // namespace

const std::vector<ActionSpec>& action_specs() {
  static const std::vector<ActionSpec> specs = [] {
    std::vector<ActionSpec> all;
    for (const auto family :
         {host_action_specs, lifecycle_action_specs, network_action_specs, browser_action_specs}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    for (const Family& family : families()) {
      std::ranges::copy(family.actions, std::back_inserter(all));
    }
    return all;
  }();
  return specs;
}

}  // namespace sandproof
