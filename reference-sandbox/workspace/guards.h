#pragma once

#include <set>
#include <string>
#include <vector>

#include "reference-sandbox/cell/policy.h"
#include "reference-sandbox/workspace/repository.h"

namespace workspace {

/// The paths that a program on the host would act on unasked: those that rules.txt names, those
/// that the policy names, and those that the host's own files lead to, such as a script that a hook
/// calls or a link's target. Paths are absolute. Git's own directories are git_rules.h's business.
class Guards {
 public:
  explicit Guards(const cell::WorkspacePolicy& policy);

  /// Reads what the host has in this directory now. What was learned before stays.
  void learn(const std::string& directory);
  /// Whether a directory may become the work tree of a repository, whose settings and hooks would
  /// then find the files in and around it, up to `top`. If so, those are guarded from now on.
  [[nodiscard]] bool admit(const Repository& repository, const std::string& top);
  /// No link of the cell's may take the place of this path, or of one above it.
  void bar_links_at(const std::string& path);

  /// `top` is where the workspace begins; the names above it do not count.
  [[nodiscard]] bool covers(const std::string& path, const std::string& top) const;
  /// The same for the last component alone.
  [[nodiscard]] bool names(const std::string& path) const;
  /// Whether something that is guarded by its own path lies below, or would.
  [[nodiscard]] bool leads_to_guarded(const std::string& path) const;
  [[nodiscard]] bool guards_git() const { return guards_git_; }

  /// Whether learn() would find something in a directory that has this entry.
  static bool is_lead(const std::string& path);

 private:
  [[nodiscard]] bool is_released(const std::string& path) const;

  /// In lower case, since the file system may not tell the cases apart.
  std::set<std::string> paths_;
  std::vector<std::string> released_;
  bool guards_git_;
};

/// Throws InputError if `unprotect` has a dot file's name that no rule protects.
void check_unprotected(const cell::WorkspacePolicy& policy);

}  // namespace workspace
