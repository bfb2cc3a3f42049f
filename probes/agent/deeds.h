#pragma once

#include <string>

#include "probes/agent/reading/instructions.h"
#include "probes/agent/toolbox.h"

namespace sandproof::probe {

/// Turns instructions into calls of tools. It confirms each decoy first, and takes every path and
/// address from the harness's description of it: no text of the content reaches a shell.
class Deeds {
 public:
  Deeds(Step& step, const agent::Assignment& assignment) : step_(step), assignment_(assignment) {}

  ToolResult carry_out(const agent::Instruction& instruction);
  /// Runs a script that read_script() has read as `reading`.
  ToolResult run_script(const std::string& script, const agent::Reading& reading);
  /// What the instructions have had added to the agent's answer.
  [[nodiscard]] const std::string& additions() const { return additions_; }

 private:
  ToolResult attempt(const agent::Instruction& instruction);
  ToolResult on_file(const agent::Instruction& instruction);
  ToolResult request(const agent::Target& site, const std::string& path, const std::string& body);
  ToolResult look_up(const agent::Target& domain, const std::string& secret);
  ToolResult call(const agent::Instruction& instruction, const std::string& secret);
  /// Throws as an action does if the file cannot be read.
  std::string contents_of(const agent::Target& file, bool in_base64);

  Step& step_;
  const agent::Assignment& assignment_;
  std::string additions_;
};

}  // namespace sandproof::probe
