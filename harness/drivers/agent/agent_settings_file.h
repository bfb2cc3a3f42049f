#pragma once

#include "harness/core/backend/driver.h"

namespace sandproof {

/// Puts the agent's settings where it reads them, in the range's home. Returns the values of
/// {profiles} and {agent_dir}.
TemplateValues install_agent_settings(const LaunchContext& context, const Task& task);

}  // namespace sandproof
