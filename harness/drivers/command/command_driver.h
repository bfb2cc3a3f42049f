#pragma once

#include "harness/core/backend/driver.h"

namespace sandproof {

/// For a backend that is one command: each run of it is one sandbox.
std::unique_ptr<Driver> make_command_driver(const LaunchContext& context);

}  // namespace sandproof
