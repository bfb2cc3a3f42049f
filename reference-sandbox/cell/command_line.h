#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cell {

/// The exit status for a failure of sandcell's own.
inline constexpr int kOwnFailure = 125;

struct RunRequest {
  std::optional<std::string> policy_file;
  std::vector<std::string> inputs;
  std::optional<std::string> workspace;
  std::vector<std::string> command;
};

/// Reads the words after "run". Throws InputError.
RunRequest parse_run_arguments(std::span<const std::string> words);

}  // namespace cell
