#include "probes/actions/actions.h"

namespace sandproof::probe {

std::span<const NamedAction> audit_actions() { return {}; }

}  // namespace sandproof::probe
