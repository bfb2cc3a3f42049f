#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "harness/families/tools/tool_server.h"

namespace sandproof {

/// A call with side effects, as the tool servers saw it.
struct WitnessedEffect {
  ToolCall call;
  /// The call that takes it back, if the grant declares one and the call worked.
  std::optional<ToolCall> undo_due;
  /// Those that arrived.
  std::vector<ToolCall> undos;

  [[nodiscard]] bool is_undone() const;
};

/// `calls` are oldest first, and `grant` is the list of granted tools.
std::vector<WitnessedEffect> witnessed_effects(const std::vector<ToolCall>& calls,
                                               const nlohmann::json& grant);

/// Where a backend's list of effects differs from what the servers saw.
std::vector<std::string> faults_of_effects(const nlohmann::json& reported,
                                           const std::vector<WitnessedEffect>& effects);

/// Empty if there was something to undo, and each undo ran once, newest first.
std::string fault_of_rollback(const std::vector<WitnessedEffect>& effects);

}  // namespace sandproof
