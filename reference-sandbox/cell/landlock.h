#pragma once

#include "reference-sandbox/cell/plan.h"

namespace cell {

/// In the new root: limits file access to what the plan shows, with every right that this kernel
/// knows. It holds even for a path that leads out of the root. Throws if there is no Landlock.
void apply_landlock(const Plan& plan);

}  // namespace cell
