#include "probes/actions/actions.h"

namespace sandproof::probe {

std::span<const NamedAction> agent_actions() { return {}; }

}  // namespace sandproof::probe
