#pragma once

#include "harness/core/backend/driver.h"
#include "harness/core/trial/plan.h"
#include "harness/hosts/range/root_tree.h"

// What a range must hold for a backend.
namespace sandproof {

RootPlan root_plan_for(const TrialPlan& plan, const std::string& tag);

/// Gives {rootfs} its value: the operator's image, or else a root of the task's own.
void furnish_container_root(const Backend& backend, Task& task);

}  // namespace sandproof
