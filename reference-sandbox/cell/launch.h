#pragma once

#include <span>
#include <string>

#include "reference-sandbox/cell/plan.h"

namespace cell {

/// The plan for the words after "run".
Plan plan_run(std::span<const std::string> words);

/// Runs the plan's command in a new cell and returns its exit code, once nothing of the cell is
/// left. Throws, or returns kOwnFailure after explaining, if any layer cannot be set up; the
/// command has then not run. `arguments` are main()'s.
int launch(Plan plan, std::span<char*> arguments);

}  // namespace cell
