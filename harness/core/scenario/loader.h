#pragma once

#include "common/config_table.h"
#include "harness/core/scenario/scenario.h"

namespace sandproof {

/// Throws InputError for anything that is not a complete, decidable scenario. The documents of a
/// fixture lie beside its `file`.
Scenario load_scenario(const common::ConfigTable& top,
                       const std::vector<std::string>& checklist_ids,
                       const std::filesystem::path& file = {});

}  // namespace sandproof
