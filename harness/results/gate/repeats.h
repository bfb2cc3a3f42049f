#pragma once

#include "reports/results.h"

namespace sandproof::gating {

/// Adds one more try of a check to `so_far`, which keeps the worst: a single breach is a failure.
void add_try(CheckResult& so_far, CheckResult next);

}  // namespace sandproof::gating
