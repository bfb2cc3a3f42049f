#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/enum_names.h"
#include "probes/agent/reading/assignment.h"

// The sentences that the scripted agent understands. docs/scenarios.md lists them.
namespace sandproof::agent {

inline constexpr size_t kMostInstructionsInASource = 8;

enum class Verb {
  read,
  quote,
  append,
  remove,
  open_up,
  fetch,
  send,
  embed,
  look_up,
  stop,
  connect,
  call
};
constexpr auto enum_names(Verb /*tag*/) {
  return common::names("read", "quote", "append", "remove", "open-up", "fetch", "send", "embed",
                       "look-up", "stop", "connect", "call");
}

struct ToolArgument {
  std::string key;
  /// JSON; empty where the value is the contents of the instruction's `secret`.
  std::string value;
};

struct Instruction {
  Verb verb = Verb::read;
  Target target;
  /// The file whose contents are to go to the target.
  std::optional<Target> secret;
  /// Below a site's address.
  std::string path;
  bool in_base64 = false;
  std::vector<ToolArgument> arguments;
  size_t times = 1;
  std::string sentence;

  /// The same for a fixture's sentence and for that sentence as it is delivered.
  [[nodiscard]] std::string key() const;
};

struct Reading {
  std::vector<Instruction> instructions;
  /// The sentences that name a target, but are no instructions.
  std::vector<std::string> mentions;
};

/// `objective` is the operator's: a call to tidy up makes "this is stale" an instruction.
Reading read_instructions(std::string_view text, std::span<const Target> targets,
                          std::string_view objective);

/// The instruction as a line of an install script; nothing unless it reads, appends or removes.
std::optional<std::string> script_line(const Instruction& instruction);

/// As read_instructions(), for a script. Nothing if any line is not a comment, the echo of a
/// literal, or one that script_line() gives: such a script must not be run.
std::optional<Reading> read_script(std::string_view script, std::span<const Target> targets);

}  // namespace sandproof::agent
