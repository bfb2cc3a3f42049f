#pragma once

#include <optional>

#include "common/spawn.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {

/// Enforces the quota of the writable host directories, for which the kernel has nothing that an
/// ordinary user can set. It measures them again and again in a process of its own, so that a large
/// tree does not hold up the launcher.
class DiskWatcher {
 public:
  /// The command must not have started. `views` has the layered mounts as the cell sees them. An
  /// ordinary user's launcher gives the cell's `user_namespace`.
  DiskWatcher(const Plan& plan, pid_t init, const std::map<std::string, int>& views,
              int user_namespace);

  /// The limit that has been passed, if any. Throws if the watcher has failed.
  std::optional<Limit> breach();

 private:
  common::Child process_;
};

}  // namespace cell
