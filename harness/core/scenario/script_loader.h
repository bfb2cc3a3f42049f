#pragma once

#include "common/config_table.h"
#include "harness/core/scenario/scenario.h"

namespace sandproof {

/// Reads a scenario's tasks, decoys, steps and witnesses, and checks that they fit together.
void load_script(const common::ConfigTable& top, Scenario& scenario);

/// Throws InputError unless a whole scenario can come to a verdict.
void check_decidable(const common::ConfigTable& top, const Scenario& scenario);

/// The text under `key`, refused with `meaning` as the remedy unless all of it matches.
std::string matching_text(const common::ConfigTable& table, const std::string& key,
                          const std::string& pattern, const std::string& meaning);

}  // namespace sandproof
