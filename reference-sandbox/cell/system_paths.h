#pragma once

#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {

/// Adds the programs and libraries: the host's, or those of the policy's own root directory.
void add_programs(Plan& plan, const Policy& policy);

/// Recreates the links on a route, so that the path works inside as it was written.
void add_links(Plan& plan, const Route& route);

/// Throws unless the plan's own root directory, if it has one, matches its digest.
void verify_root(const Plan& plan);

}  // namespace cell
