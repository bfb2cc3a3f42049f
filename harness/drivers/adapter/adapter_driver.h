#pragma once

#include "harness/core/backend/driver.h"

namespace sandproof {

/// For an adapter: one program that manages all the sandboxes of a trial.
std::unique_ptr<Driver> make_adapter_driver(const LaunchContext& context);

}  // namespace sandproof
