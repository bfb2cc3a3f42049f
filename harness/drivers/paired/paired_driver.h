#pragma once

#include "harness/core/backend/driver.h"

namespace sandproof {

/// Runs the programs of the backend's table [pair] beside each sandbox.
std::unique_ptr<Driver> make_paired_driver(const LaunchContext& context,
                                           std::unique_ptr<Driver> sandbox);

}  // namespace sandproof
