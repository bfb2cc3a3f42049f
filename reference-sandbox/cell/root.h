#pragma once

#include "reference-sandbox/cell/host_trees.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {

/// In the cell's mount namespace: builds the plan's file tree, makes it the root and detaches the
/// host's. Nothing is ever created in a host directory, and no link is followed.
void enter_new_root(const Plan& plan, HostTrees& trees);

}  // namespace cell
