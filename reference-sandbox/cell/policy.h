#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference-sandbox/cell/limits.h"
#include "reference-sandbox/cell/services.h"

namespace cell {

/// Stands in the list of protected paths for the hooks and configuration of every repository.
inline constexpr const char* kGit = ".git";

std::vector<std::string> default_protected_paths();

enum class Profile { Default, Browser };
constexpr auto enum_names(Profile) { return common::names("default", "browser"); }

/// A directory to use in place of the host's programs and libraries.
struct PinnedRoot {
  std::string directory;
  std::string digest;
};

/// What a policy file says. A default-constructed Policy is the default policy.
struct Policy {
  /// Absolute; empty without a file.
  std::string file;
  std::string text;

  /// Absolute, with links not yet resolved.
  std::vector<std::string> read_only;
  std::vector<std::string> writable;
  std::vector<std::string> hidden;
  /// Relative to the workspace.
  std::vector<std::string> protected_paths = default_protected_paths();

  std::map<std::string, std::string> set_variables;
  std::vector<std::string> passed_variables;

  Profile profile = Profile::Default;
  Limits limits;
  std::optional<PinnedRoot> root;
  ServicePolicy services;
};

/// `file` is absolute; relative paths start at its directory, and "~/" at `home`.
/// Throws InputError.
Policy parse_policy(std::string text, const std::string& file, const std::string& home);
Policy load_policy(const std::string& file);

}  // namespace cell
