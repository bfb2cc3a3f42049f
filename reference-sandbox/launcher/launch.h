#pragma once

#include <span>
#include <string>

#include "reference-sandbox/cell/steps.h"
#include "reference-sandbox/cell/timings.h"

namespace cell {

/// Reads the policy and makes the plan. Creates a named workspace if it is new.
Plan plan_run(RunRequest request);

/// Runs the plan's command in a new cell and returns its exit code, once nothing of the cell is
/// left. Returns kOwnFailure after explaining, or throws, if any layer cannot be set up; the
/// command has then not run. `arguments` are main()'s.
int launch(Plan plan, Steps& steps, std::span<char*> arguments, const Timings& timings = {});

}  // namespace cell
