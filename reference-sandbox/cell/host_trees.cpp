#include "reference-sandbox/cell/host_trees.h"

#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/mount_calls.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/private_copy.h"

namespace cell {

HostTrees::HostTrees(Plan& plan, const Record& record) {
  if (plan.identity.privileged_launcher && !prepare(plan, record)) {
    release_trees();
    plan.identity.host_id.reset();
    prepare(plan, record);
  }
}

bool HostTrees::prepare(const Plan& plan, const Record& record) {
  const uid_t cell_id = plan.identity.host_id.value_or(kCellId);
  for (const Mount& mount : plan.mounts) {
    if (mount.kind != Mount::Kind::Host) {
      continue;
    }
    const auto source = open_exactly(AT_FDCWD, mount.source);
    auto& tree = trees_[mount.path];
    if (mount.as_owner && plan.identity.uid == kCellId) {
      tree = map_to_cell(mount, source.get(), cell_id);
      if (!tree && mount.writable) {
        if (plan.identity.host_id) {
          return false;
        }
        record.note(Fact::Loan, mount.source);
        loans_.emplace_back(mount.source);
      } else if (!tree && has_private_files(source.get())) {
        tree = make_private_copy(source.get(), mount.source, cell_id);
      }
    }
    if (!tree) {
      tree = clone_tree(source.get(), mount.source);
    }
  }
  return true;
}

common::UniqueFd HostTrees::map_to_cell(const Mount& mount, int source, uid_t cell_id) {
  const auto status = status_of(source);
  auto& mapping = mappings_[{status.st_uid, status.st_gid}];
  if (!mapping) {
    mapping = make_owner_mapping(status.st_uid, status.st_gid, cell_id);
  }
  auto tree = clone_tree(source, mount.source);
  return try_map_ids(tree.get(), mapping.get()) ? std::move(tree) : common::UniqueFd();
}

common::UniqueFd HostTrees::take(const Mount& mount) {
  if (auto prepared = trees_.extract(mount.path)) {
    return std::move(prepared.mapped());
  }
  return clone_tree(open_exactly(AT_FDCWD, mount.source).get(), mount.source);
}

void HostTrees::release_trees() {
  trees_.clear();
  mappings_.clear();
}

}  // namespace cell
