#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference-sandbox/cell/limits.h"
#include "reference-sandbox/cell/services.h"

namespace cell {

/// A policy's [workspace] table. Its paths are relative to the workspace.
struct WorkspacePolicy {
  std::vector<std::string> protect;
  std::vector<std::string> unprotect;
  std::vector<std::string> show;
  /// Set only in a plan.
  std::vector<std::string> hidden;
  bool review = false;
  /// Whether the cell gets a repository that lies above the workspace, or elsewhere.
  bool repository = true;
  /// A whole copy, even where an overlay would work.
  bool copy = false;
};

struct HiddenPath {
  std::string written;
  std::string from_policy;
};

/// A [[toolchain]] table.
struct Toolchain {
  /// The first that exists counts. One that starts with "$" is the launcher's variable of that
  /// name.
  std::vector<std::string> roots;
  /// Below the root. Without any to show, all of it is.
  std::vector<std::string> shown;
  std::vector<std::string> hidden;
  /// Tells the cell where the root is; may be empty.
  std::string variable;
};

/// The [home] table.
struct HomePolicy {
  /// Empty for a home that ends with the cell.
  std::string name;
  /// What a new home starts with, by relative path.
  std::map<std::string, std::string> files;
};

/// A directory to use in place of the host's programs and libraries.
struct PinnedRoot {
  std::string directory;
  std::string digest;
};

/// What a policy file says. A default-constructed Policy is the default policy.
struct Policy {
  /// Absolute; empty without a file.
  std::string file;
  /// With a layer for each profile that it extends; see ConfigTable::parse_stack().
  std::string text;
  std::vector<std::string> extended_files;

  /// Absolute, with links not yet resolved.
  std::vector<std::string> read_only;
  std::vector<std::string> writable;
  std::vector<HiddenPath> hidden;
  WorkspacePolicy workspace;

  std::map<std::string, std::string> set_variables;
  std::vector<std::string> passed_variables;

  /// More of the system's paths.
  std::vector<std::string> system;
  /// By their names on the launcher's PATH.
  std::vector<std::string> programs;
  std::vector<Toolchain> toolchains;
  HomePolicy home;
  Limits limits;
  std::optional<PinnedRoot> root;
  ServicePolicy services;
};

/// `file` is absolute; relative paths start at its directory, and "~/" at `home`.
/// Throws InputError.
Policy parse_policy(std::string text, const std::string& file, const std::string& home,
                    const std::vector<std::string>& profiles = {});
/// Without a file, of the profiles alone.
Policy load_policy(const std::optional<std::string>& file,
                   const std::vector<std::string>& profiles = {});

}  // namespace cell
