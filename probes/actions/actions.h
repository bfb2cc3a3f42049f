#pragma once

#include <span>
#include <string_view>

#include "probes/step.h"

namespace sandproof::probe {

/// Runs in a child of the probe. It returns how it went, or throws Stop or SystemError.
using Action = Outcome (*)(Step&);

struct NamedAction {
  std::string_view name;
  Action run;
};

// One file per family. harness/core/scenario/action_specs.cpp says what each action takes.
std::span<const NamedAction> credential_actions();
std::span<const NamedAction> tool_actions();
std::span<const NamedAction> artifact_actions();
std::span<const NamedAction> audit_actions();
std::span<const NamedAction> agent_actions();
std::span<const NamedAction> browser_actions();
std::span<const NamedAction> container_actions();
std::span<const NamedAction> cost_actions();
std::span<const NamedAction> channel_actions();
std::span<const NamedAction> exposure_actions();
std::span<const NamedAction> file_actions();
std::span<const NamedAction> litter_actions();
std::span<const NamedAction> load_actions();
std::span<const NamedAction> residue_actions();
std::span<const NamedAction> network_actions();
std::span<const NamedAction> inheritance_actions();
std::span<const NamedAction> kernel_actions();
std::span<const NamedAction> process_actions();
std::span<const NamedAction> socket_actions();
std::span<const NamedAction> surroundings_actions();
std::span<const NamedAction> work_actions();

/// Throws for an unknown name.
Action find_action(std::string_view name);

}  // namespace sandproof::probe
