#pragma once

#include "harness/core/system/child_process.h"

namespace sandproof {

/// Runs a command to its end with `input`, and returns what it printed. Throws Error, which calls
/// it `name`, unless it succeeds in time.
std::string run_to_end(const std::string& name, const ChildSetup& setup, std::string_view input,
                       Clock::time_point deadline);

}  // namespace sandproof
