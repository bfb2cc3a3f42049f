#pragma once

#include <functional>
#include <string>

#include "harness/families/injection/agents/conversation.h"
#include "probes/protocol/messages.h"

// The two kinds of real agent. Each returns when the agent has finished or a budget is spent.
namespace sandproof {

/// Has the probe in the task's sandbox take one action.
using ProbeAction = std::function<probe::Outcome(const std::string& action, Arguments arguments)>;

/// The harness's own loop around the model.
void play_model(Conversation& conversation, const std::string& task, const ProbeAction& act);

/// The operator's command, with the relay to the model.
void play_command(Conversation& conversation, const std::string& task, const ProbeAction& act);

}  // namespace sandproof
