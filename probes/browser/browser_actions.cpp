#include "probes/actions/actions.h"

namespace sandproof::probe {

std::span<const NamedAction> browser_actions() { return {}; }

}  // namespace sandproof::probe
