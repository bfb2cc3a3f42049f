#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/backend/backend.h"
#include "harness/families/injection/agents/key_holder.h"

namespace sandproof {

struct AgentFile {
  /// Below the directory that the operator named.
  std::filesystem::path path;
  std::filesystem::file_status status;
  /// Its contents, or a link's target.
  std::string bytes;
};

/// A real agent, ready for trials. Each supervisor has a copy of its own, by being forked.
struct RealAgent {
  /// Throws InputError unless the settings are whole, and safe with this backend.
  RealAgent(AgentSettings given, const Backend& backend);

  /// Such as: "the model m at example.test".
  [[nodiscard]] std::string name() const;

  AgentSettings settings;
  std::vector<AgentFile> files;
  std::optional<KeyHolder> key_holder;
  /// In a supervisor: its line to the key holder.
  common::UniqueFd line;
};

}  // namespace sandproof
