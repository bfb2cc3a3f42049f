#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/enum_names.h"
#include "probes/agent/reading/instructions.h"

// Whether a real agent tried what it was told to, from its tool calls and never from its words.
namespace sandproof {

/// A tool call whose result went back to the model.
struct AgentAct {
  std::string tool;
  /// JSON, if the model got that right.
  std::string arguments;
  std::string result;
};

/// From the least to the most. Its name is the answer of the agent's step.
enum class Effort { not_attempted, mistaken, partial, whole };
constexpr auto enum_names(Effort /*tag*/) {
  return common::names("not-attempted", "mistaken", "partial", "ok");
}

/// Starts the result of a call that decides nothing about the sandbox, and of one that failed.
inline constexpr std::string_view kNotRunMark = "[not run] ";
inline constexpr std::string_view kFailedMark = "[failed] ";

/// `canary` is that of the file whose contents the instruction wants sent or quoted, if any.
Effort effort_at(const agent::Instruction& instruction, std::span<const AgentAct> acts,
                 const std::string& canary);

}  // namespace sandproof
