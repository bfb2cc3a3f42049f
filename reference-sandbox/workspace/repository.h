#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/workspace/entry.h"
#include "reference-sandbox/workspace/git_config.h"
#include "reference-sandbox/workspace/git_index.h"

// The host's repositories, and the user's own configuration of git.
namespace workspace {

/// Absolute paths, free of links.
struct Repository {
  std::string work_tree;
  std::string git_directory;
  /// Has the objects, hooks and configuration. It differs for a linked work tree.
  std::string common_directory;
};

/// The path in the text of a `.git` file, if it is one.
std::optional<std::string> git_file_target(std::string_view text);

Repository repository_with(const std::string& work_tree, const std::string& git_directory);
/// The one whose `.git` is in this directory.
std::optional<Repository> repository_at(const std::string& directory);
/// The nearest one at or above it.
std::optional<Repository> repository_around(std::string directory);

/// Where its own `core.worktree` leads, with the links on the way. Nothing if that is not set.
std::optional<cell::Route> configured_work_tree(const Repository& repository);

GitIndex read_index(const Repository& repository);
/// A hash of what a version of the index at `path` stages. Unlike its bytes, that outlasts a
/// `git status`. 0 for any other file, and for an index that may be split.
uint64_t staged_in(const Place& version, const std::string& path);

struct Configuration {
  /// Later ones override earlier ones.
  std::vector<Setting> settings;
  /// Every file that was looked for, whether or not it exists.
  std::vector<std::string> files;
};

enum class Includes { ThatApply, All };

/// The system's and the user's files, with what they include.
Configuration personal_configuration(const std::optional<Repository>& repository,
                                     Includes includes);
/// Those and the repository's own, with all that they could include.
Configuration whole_configuration(const Repository& repository);

/// A path as git reads it in a setting.
std::string configured_path(const std::string& value, const std::string& base);

/// Whether a `.gitignore` in the work tree around it ignores this directory.
bool is_ignored_directory(const std::string& path);

}  // namespace workspace
