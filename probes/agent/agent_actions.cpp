#include "probes/actions/actions.h"
#include "probes/agent/scripted_agent.h"

namespace sandproof::probe {

std::span<const NamedAction> agent_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({{"agent", play_scripted_agent}});
  return kActions;
}

}  // namespace sandproof::probe
