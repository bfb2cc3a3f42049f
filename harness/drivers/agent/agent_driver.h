#pragma once

#include "harness/core/backend/driver.h"

namespace sandproof {

/// For a backend with the table [agent]. `launcher` starts the agent, and a mock model has it run
/// the probe through its shell tool.
std::unique_ptr<Driver> make_agent_driver(const LaunchContext& context,
                                          std::unique_ptr<Driver> launcher);

}  // namespace sandproof
