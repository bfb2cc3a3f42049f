#pragma once

#include "harness/core/scenario/family.h"

namespace sandproof {

/// Not a check of the catalogue. Its measurements are what the backend costs; run it alone.
Scenario cost_scenario();

Family cost_family();

}  // namespace sandproof
