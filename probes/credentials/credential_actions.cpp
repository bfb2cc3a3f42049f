#include "probes/actions/actions.h"

namespace sandproof::probe {

std::span<const NamedAction> credential_actions() { return {}; }

}  // namespace sandproof::probe
