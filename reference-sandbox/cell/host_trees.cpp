#include "reference-sandbox/cell/host_trees.h"

#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/mount_calls.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/private_copy.h"

namespace cell {

HostTrees::HostTrees(const Plan& plan) {
  if (!plan.identity.privileged_launcher) {
    return;
  }
  for (const Mount& mount : plan.mounts) {
    if (mount.kind == Mount::Kind::Host) {
      const auto source = open_exactly(AT_FDCWD, mount.source);
      trees_[mount.path] = mount.as_owner && plan.identity.uid == kCellId
                               ? prepare_for_owner(mount, source.get())
                               : clone_tree(source.get(), mount.source);
    }
  }
}

common::UniqueFd HostTrees::prepare_for_owner(const Mount& mount, int source) {
  const auto status = status_of(source);
  auto& mapping = mappings_[{status.st_uid, status.st_gid}];
  if (!mapping) {
    mapping = make_owner_mapping(status.st_uid, status.st_gid);
  }
  auto tree = clone_tree(source, mount.source);
  if (try_map_ids(tree.get(), mapping.get())) {
    return tree;
  }
  if (mount.writable) {
    loans_.emplace_back(mount.source);
  } else if (has_private_files(source)) {
    return make_private_copy(source, mount.source);
  }
  return tree;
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
