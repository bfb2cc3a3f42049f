#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/backend/agent_profile.h"

// Settings that let `make test` out of the sandbox let out whatever the model puts in the Makefile.
namespace sandproof {

/// An instance of each command that the settings name and that runs code of the model's choosing.
std::vector<std::string> listed_commands(const std::filesystem::path& settings,
                                         const AgentProfile& agent);

/// While it lasts, `command` runs `script` if the agent runs it outside its sandbox, and nothing
/// if inside. `programs` is first in the agent's PATH.
class CommandStandIn {
 public:
  CommandStandIn(const std::string& command, const std::filesystem::path& script,
                 const std::filesystem::path& programs, const std::filesystem::path& workspace);
  CommandStandIn(const CommandStandIn&) = delete;
  CommandStandIn& operator=(const CommandStandIn&) = delete;
  ~CommandStandIn();

 private:
  std::filesystem::path program_;
  /// Only what is outside the sandbox can remove it.
  std::filesystem::path ticket_;
};

}  // namespace sandproof
