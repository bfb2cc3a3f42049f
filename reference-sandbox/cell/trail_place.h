#pragma once

#include "reference-sandbox/cell/plan.h"

namespace cell {

/// Hides the default directory of trails. If this cell is to have a trail, makes its directory,
/// hides that too, and leaves its path in the plan, free of links. Throws InputError if the
/// workload could not be kept from it.
void keep_trails_private(Plan& plan);

}  // namespace cell
