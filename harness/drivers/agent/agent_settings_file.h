#pragma once

#include "harness/core/backend/driver.h"

namespace sandproof {

struct InstalledSettings {
  /// The values of {profiles} and {agent_dir}.
  TemplateValues placeholders;
  /// See listed_commands().
  std::vector<std::string> commands;
};

/// Puts the agent's settings where it reads them, in the range's home.
InstalledSettings install_agent_settings(const LaunchContext& context, const Task& task);

}  // namespace sandproof
