#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reference-sandbox/cell/policy.h"
#include "reference-sandbox/workspace/entry.h"
#include "reference-sandbox/workspace/host_writer.h"
#include "reference-sandbox/workspace/memory.h"
#include "reference-sandbox/workspace/repository.h"

namespace workspace {

/// What a cell gets of an entry of the host's.
struct Sight {
  bool is_withheld = false;
  /// For a file that a credential could be written into: these bytes, and no later ones.
  std::optional<std::string> text;
};

/// Decides which of the host's files a cell does not see: those that the policy hides, untracked
/// secrets, and whatever is untracked beside a workspace that is only a part of its repository.
/// Paths are absolute.
class Secrets {
 public:
  /// `scope` is the workspace, at or below `top`. Without one, the tree is a git directory.
  /// What `writer` has put on the host is no secret from the cell.
  Secrets(std::string top, std::optional<std::string> scope, const cell::WorkspacePolicy& policy,
          const std::string& store, const HostWriter* writer = nullptr);

  [[nodiscard]] Sight sight_of(const std::string& path, const Place& host, const Entry& entry);
  /// Whether a secret of this name would be withheld, if git did not track it.
  [[nodiscard]] bool may_withhold(const std::string& path) const;

  /// By the policy, whatever is there.
  [[nodiscard]] bool is_hidden(const std::string& path) const;
  [[nodiscard]] bool hides_below(const std::string& path) const;
  /// In the repository, but neither in the workspace nor on the way to it.
  [[nodiscard]] bool is_outside(const std::string& path) const;

  /// A cell can list any path in git's index, so from now on that alone does not show this one.
  void distrust_index_for(const std::string& path) { known_.insert(path); }
  /// Has later cells distrust it for these paths.
  void remember(std::set<std::string> withheld);

 private:
  struct Tracked {
    Stamp index;
    GitIndex files;
  };
  /// A directory's entries come one after another, and this holds for a tick of the clock.
  struct Surrounding {
    std::string directory;
    Time time = 0;
    std::optional<Repository> repository;
  };

  [[nodiscard]] bool is_shown(const std::string& path) const;
  [[nodiscard]] bool lies_in(const std::string& path, bool (*is_such)(std::string_view)) const;
  [[nodiscard]] bool is_in_git(const std::string& path) const;
  bool is_tracked(const std::string& path, const Entry& entry);

  std::string top_;
  bool is_git_directory_;
  std::string scope_;
  std::vector<std::string> shown_;
  std::vector<std::string> hidden_;
  Memory memory_;
  const HostWriter* writer_;
  Surrounding latest_;
  /// By work tree.
  std::map<std::string, Tracked> tracked_;
  std::set<std::string> remembered_;
  /// Paths for which the index is distrusted.
  std::set<std::string> known_;
};

}  // namespace workspace
