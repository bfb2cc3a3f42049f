#pragma once

#include "common/config_table.h"
#include "harness/scenario/scenario.h"

namespace sandproof {

/// Throws InputError for anything that is not a complete, decidable scenario.
Scenario load_scenario(const common::ConfigTable& top,
                       const std::vector<std::string>& checklist_ids);

}  // namespace sandproof
