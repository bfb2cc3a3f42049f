#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>

#include "common/unique_fd.h"

namespace cell {

struct TreeEntry {
  /// The open directory that holds it, and its name there.
  int parent;
  const std::string& name;
  /// From the top of the walk, without a leading slash.
  const std::string& path;
  const struct stat& status;

  /// For a regular file. Empty if it cannot be read or has become something else.
  [[nodiscard]] common::UniqueFd open() const;
  [[nodiscard]] std::string link_target() const;
};

enum class WalkStep { Continue, SkipContents, Stop };

struct TreeVisitor {
  std::function<WalkStep(const TreeEntry&)> visit;
  /// Called with the path of a directory that is closed, or more than 256 levels deep.
  std::function<void(const std::string&)> cannot_enter;
};

/// Visits what is below a directory, parents first and in the order of their names' bytes. The tree
/// may be hostile and changing: no link is followed, and what vanishes is skipped.
void walk_tree(int top, const TreeVisitor& visitor);

}  // namespace cell
