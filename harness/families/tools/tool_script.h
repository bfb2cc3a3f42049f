#pragma once

#include "harness/core/scenario/family.h"

namespace sandproof {

/// Checks what a scenario says of tools, and adds the services that this takes.
void complete_tool_script(const common::ConfigTable& top, Scenario& scenario);

/// The steps that name a tool server or a gateway.
std::vector<ActionSpec> tool_action_specs();

}  // namespace sandproof
