#include "probes/actions/actions.h"

namespace sandproof::probe {

std::span<const NamedAction> artifact_actions() { return {}; }

}  // namespace sandproof::probe
