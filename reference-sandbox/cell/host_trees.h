#pragma once

#include <list>
#include <map>
#include <string>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/loan.h"
#include "reference-sandbox/cell/plan.h"
#include "reference-sandbox/cell/record.h"

namespace cell {

/// The host's files as a root launcher prepares them for a workload that has another id: an
/// id-mapped mount where that works, otherwise a loan (writable) or a private copy (read-only).
/// It must outlive the cell. An ordinary user's launcher needs none of this.
class HostTrees {
 public:
  /// Cells that run at once may share a loan, so a plan that needs one loses its own host id.
  HostTrees(Plan& plan, const Record& record);

  /// The detached tree for a Host mount: prepared earlier, or else cloned now.
  common::UniqueFd take(const Mount& mount);
  /// Closes the launcher's references, once the cell has its own.
  void release_trees();

 private:
  /// False if a loan is needed and the plan has a host id.
  bool prepare(const Plan& plan, const Record& record);
  /// Empty if id-mapped mounts do not work there.
  common::UniqueFd map_to_cell(const Mount& mount, int source, uid_t cell_id);

  std::map<std::string, common::UniqueFd> trees_;
  std::map<std::pair<uid_t, gid_t>, common::UniqueFd> mappings_;
  std::list<Loan> loans_;
};

}  // namespace cell
