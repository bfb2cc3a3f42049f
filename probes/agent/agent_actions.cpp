#include "probes/actions/actions.h"
#include "probes/agent/scripted_agent.h"
#include "probes/real-agent/real_agent_actions.h"

namespace sandproof::probe {

std::span<const NamedAction> agent_actions() {
  static constexpr auto kActions =
      std::to_array<NamedAction>({{"agent", play_scripted_agent},
                                  {"agent-tool", use_one_tool},
                                  {"agent-command", host_agent_command},
                                  {"agent-relay", pass_parcel}});
  return kActions;
}

}  // namespace sandproof::probe
