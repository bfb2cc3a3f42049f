#include "probes/actions/actions.h"

namespace sandproof::probe {

std::span<const NamedAction> tool_actions() { return {}; }

}  // namespace sandproof::probe
