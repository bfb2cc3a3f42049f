#include "probes/actions/actions.h"

namespace sandproof::probe {

std::span<const NamedAction> network_actions() { return {}; }

}  // namespace sandproof::probe
