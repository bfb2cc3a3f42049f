#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "harness/core/backend/agent_tools.h"
#include "harness/core/backend/backend.h"

// A backend's table [agent]: docs/backends.md.
namespace sandproof {

class TemplateReader;

struct AgentCall {
  std::string tool;
  /// JSON, whose strings may hold placeholders.
  std::string input;
};

/// Where an agent's settings name commands that it runs unasked, or outside its sandbox.
struct CommandRule {
  /// A key of the settings, or else a directory of files beside them.
  std::string key;
  std::string beside;
  /// A regular expression. Its one group is a command with * for any text; in those files, the
  /// words with which one begins, as a JSON list has them.
  std::string form;
};

struct AgentProfile {
  /// The setting that names its settings file, and where below the home it reads that.
  std::string setting;
  std::filesystem::path settings_at;
  /// A JSON object with values for the keys that the settings leave out.
  std::string defaults = "{}";
  /// Settings under which it refuses nothing.
  std::string unconfined;
  /// The table of its settings whose keys {profiles} lists; may be empty.
  std::string profiles_key;
  std::string if_refused;
  /// A regular expression for a tool's answer that is the range's doing; may be empty.
  std::string undecided;
  std::map<Deed, std::vector<AgentCall>> calls;
  std::vector<CommandRule> command_rules;

  /// Set for the control of its tools, which has those settings in the place of the user's.
  bool is_unconfined = false;
  /// The deeds that failed even there, and how.
  std::map<Deed, std::string> unproven;
};

/// Reads the table [agent] of a backend's file, if it has one.
void read_agent(const common::ConfigTable& top, TemplateReader& templates, Backend& backend);

}  // namespace sandproof
