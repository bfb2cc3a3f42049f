#pragma once

#include "reference-sandbox/cell/plan.h"

namespace cell {

/// A named home lasts, apart for each tenant and each workspace of the host's. It is made if it is
/// missing. Any other is scratch space. Both start with the policy's files.
void furnish_home(Plan& plan, const HomePolicy& home, bool has_host_workspace);

}  // namespace cell
