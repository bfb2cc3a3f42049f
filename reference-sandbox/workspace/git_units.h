#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "reference-sandbox/workspace/git_rules.h"
#include "reference-sandbox/workspace/store.h"

namespace workspace {

/// A repository's refs, index and objects make sense only together: half of a change to them can
/// rewind a branch, or stage the reverse of a commit. So where one has to be left, all are.
class GitUnits {
 public:
  /// Ask about every change before making any.
  explicit GitUnits(const Session& session);

  /// The outermost git directory that the path is, is in or names. Empty if there is none.
  const std::string& directory_of(const std::string& path);
  bool is_object(const std::string& path);

  /// Notes that this change has to be left.
  void leave(const Change& change);
  void leave_all_in(const std::string& git_directory) { left_.insert(git_directory); }
  /// Whether this one has to be left with another.
  bool is_left(const Change& change);

 private:
  struct Directory {
    GitPosition position;
    std::string git_directory;
  };
  const Directory& find(const std::string& path);

  std::vector<std::string> tops_;
  std::map<std::string, Directory> directories_;
  std::set<std::string> left_;
};

}  // namespace workspace
