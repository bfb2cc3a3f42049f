#pragma once

#include <linux/seccomp.h>

#include <mutex>
#include <vector>

#include "reference-sandbox/workspace/tree.h"

namespace workspace {

/// An overlay that an ordinary user mounts refuses to rename a directory that the host has. So a
/// rename waits here while such a directory is rebuilt in the layer, and then goes ahead as the
/// cell asked. All of it happens in the view, where the cell could do the same, so it does not
/// matter if the cell changes the call's arguments meanwhile.
///
/// A hard link changes the inode number of a file that the host has. `git clone` takes that for an
/// attack, so git's link fails instead, and git then copies the file.
class RenameHelper {
 public:
  /// `sweeping` keeps a sweep from seeing a directory that is half rebuilt.
  RenameHelper(std::vector<const Tree*> trees, std::mutex& sweeping)
      : trees_(std::move(trees)), sweeping_(sweeping) {}

  /// Returns when no more calls can come. They are heard on `forwarded`, if that is not negative.
  void serve(int listener, int forwarded);

 private:
  /// Returns the error that the call is to fail with, or 0.
  int prepare(const seccomp_notif& call);
  void prepare_rename(const std::string& path);
  [[nodiscard]] bool would_change_number(const std::string& path) const;

  std::vector<const Tree*> trees_;
  std::mutex& sweeping_;
};

}  // namespace workspace
