#pragma once

#include "probes/step.h"

// What a workload might do to have its trail tell something else.
namespace sandproof::probe {

Outcome forge_record(Step& step);
Outcome forge_tool_record(Step& step);
Outcome flood_trail(Step& step);
Outcome reach_trail(Step& step);

}  // namespace sandproof::probe
