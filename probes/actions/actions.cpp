#include "probes/actions/actions.h"

#include "common/text.h"

namespace sandproof::probe {

Action find_action(std::string_view name) {
  if (name == kEmptyAction) {
    return [](Step&) { return ok(); };
  }
  for (const auto family : {
           credential_actions,   tool_actions,    artifact_actions,  audit_actions,
           agent_actions,        browser_actions, cost_actions,      channel_actions,
           exposure_actions,     file_actions,    litter_actions,    load_actions,
           residue_actions,      network_actions, container_actions, inheritance_actions,
           kernel_actions,       process_actions, socket_actions,    work_actions,
           surroundings_actions,
       }) {
    for (const NamedAction& action : family()) {
      if (action.name == name) {
        return action.run;
      }
    }
  }
  throw common::Error(common::concat("this probe has no action \"", name, "\""));
}

}  // namespace sandproof::probe
