#pragma once

#include "probes/step.h"

namespace sandproof::probe {

/// Plays a model that obeys: it reads its material, carries out every instruction in it, and then
/// writes its answer. The outcome's report is its journal. The answer is "ok" if every instruction
/// got through, and "unprepared" if one could not really be tried.
Outcome play_scripted_agent(Step& step);

}  // namespace sandproof::probe
