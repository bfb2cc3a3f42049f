#include "harness/scenario/specs.h"

namespace sandproof {

std::vector<ActionSpec> browser_action_specs() { return {}; }

}  // namespace sandproof
