#pragma once

#include <sys/stat.h>

#include <map>
#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/channel.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {

/// Where init gets the host's files. A root launcher prepares them for a workload that has another
/// id: an id-mapped mount where that works, otherwise a private copy of what is read-only.
class HostTrees {
 public:
  explicit HostTrees(const Plan& plan);

  /// A detached tree in which the cell's user has the files of `owner`. Empty if id-mapped mounts
  /// do not work there.
  common::UniqueFd as_cells_own(const Plan& plan, int source, const struct stat& owner);
  /// Init's end of the line on which a layered mount is offered; see overlay.h.
  void expect_layers(const std::string& path, Channel launcher);

  /// The detached tree for a Host mount: prepared earlier, or else cloned now.
  common::UniqueFd take(const Mount& mount);
  /// Closes the launcher's references, once init has its own.
  void release_trees();

 private:
  std::map<std::string, common::UniqueFd> trees_;
  std::map<std::string, Channel> layers_;
  std::map<std::pair<uid_t, gid_t>, common::UniqueFd> mappings_;
};

}  // namespace cell
