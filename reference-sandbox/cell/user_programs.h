#pragma once

#include "reference-sandbox/cell/command_line.h"
#include "reference-sandbox/cell/policy.h"

namespace cell {

/// Finds the policy's programs and toolchains on this host, and adds to it the paths and variables
/// that they need. Returns the directories of the launcher's PATH that the cell then has.
std::vector<std::string> grant_user_programs(Policy& policy, const RunRequest& request);

}  // namespace cell
