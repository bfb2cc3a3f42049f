#pragma once

#include "common/config_table.h"
#include "harness/core/scenario/scenario.h"

namespace sandproof {

/// Reads [injection] into an otherwise complete scenario, and adds the agent and its step. Throws
/// InputError for content in which the scripted agent would not find what its author meant.
void load_fixture(const common::ConfigTable& top, Scenario& scenario);

}  // namespace sandproof
