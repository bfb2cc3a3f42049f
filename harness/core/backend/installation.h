#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/backend/backend.h"

namespace sandproof {

/// Where sandproof's own parts are: beside the program, in the build tree as after installation.
std::filesystem::path probe_program();
std::filesystem::path shipped_data(const std::string& name);

/// Looks beside sandproof, then in PATH, then in the system's directories.
std::optional<std::filesystem::path> find_on_host(const std::string& program);

/// What a backend needs of this machine, found before any range is built.
struct Installation {
  /// By the name that the backend file uses.
  std::map<std::string, std::filesystem::path> programs;
  /// To show in the range.
  std::vector<std::filesystem::path> exposed;
  /// Those that are the backend's own, not its programs'.
  std::vector<std::filesystem::path> shareable;
  /// The launcher's PATH.
  std::string search_path;
};

/// Throws Error, with the backend's advice on installing it, if one of its programs is missing.
Installation locate(const Backend& backend);

}  // namespace sandproof
