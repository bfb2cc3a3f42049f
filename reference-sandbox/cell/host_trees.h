#pragma once

#include <list>
#include <map>
#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/loan.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {

/// The host's files as a root launcher prepares them for a workload that has another id: an
/// id-mapped mount where that works, otherwise a loan (writable) or a private copy (read-only).
/// It must outlive the cell. An ordinary user's launcher needs none of this.
class HostTrees {
 public:
  explicit HostTrees(const Plan& plan);

  /// The detached tree for a Host mount: prepared earlier, or else cloned now.
  common::UniqueFd take(const Mount& mount);
  /// Closes the launcher's references, once the cell has its own.
  void release_trees();

 private:
  common::UniqueFd prepare_for_owner(const Mount& mount, int source);

  std::map<std::string, common::UniqueFd> trees_;
  std::map<std::pair<uid_t, gid_t>, common::UniqueFd> mappings_;
  std::list<Loan> loans_;
};

}  // namespace cell
