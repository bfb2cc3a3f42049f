#pragma once

#include "harness/core/backend/driver.h"

namespace sandproof {

/// For a backend with the table [agent]. The launcher starts the agent, and a mock model has it run
/// the probe through its shell tool.
std::unique_ptr<Driver> make_agent_driver(
    LaunchContext context, std::unique_ptr<Driver> (*make_launcher)(const LaunchContext&));

}  // namespace sandproof
