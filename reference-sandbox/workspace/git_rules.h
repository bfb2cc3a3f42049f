#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reference-sandbox/workspace/entry.h"

// What may change in a git directory. Git takes any directory with the right entries for one, so
// they are known by those and not by their name.
namespace workspace {

enum class GitRole {
  None,  ///< It is in no git directory.
  Data,
  Bookkeeping,
  Transient,
  Config,
  Steps,            ///< Harmless if has_only_plain_steps().
  CommonDirectory,  ///< Harmless if it leads two levels up.
  Runs,
};

/// A directory's position relative to the git directory that it is, or is in.
class GitPosition {
 public:
  /// That of a subdirectory, or for an empty name of a workspace's top.
  [[nodiscard]] GitPosition enter(const std::string& name, bool has_markers) const;
  [[nodiscard]] GitRole role_of(const std::string& name, mode_t mode) const;

  [[nodiscard]] bool is_inside() const { return path_.has_value(); }
  [[nodiscard]] bool is_top() const { return path_ == ""; }
  /// The git directory of a linked work tree.
  [[nodiscard]] bool is_linked_top() const { return is_top() && is_linked_; }
  [[nodiscard]] bool has_objects() const { return path_ && path_->starts_with("objects/"); }

 private:
  /// Empty, or ends in a slash.
  std::optional<std::string> path_;
  bool is_linked_ = false;
};

/// Whether it is one of the entries by which git knows its directory.
bool is_git_marker(std::string_view name);
/// Whether the host's directory would be one, with these names added to its own.
bool has_git_markers(int host, const std::vector<std::string>& added);
/// Whether it is one as it stands.
bool is_git_directory(const std::string& path);
/// Whether it would be one but for a HEAD.
bool has_objects_and_refs(int host, const std::vector<std::string>& added);
/// Whether git would find nothing to run there, if the directory became one.
bool is_harmless_as_git_directory(int host);

bool has_only_plain_steps(std::string_view text);

}  // namespace workspace
