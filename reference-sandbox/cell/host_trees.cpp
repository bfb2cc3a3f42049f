#include "reference-sandbox/cell/host_trees.h"

#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/mount_calls.h"
#include "reference-sandbox/cell/overlay.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/private_copy.h"

namespace cell {

HostTrees::HostTrees(const Plan& plan) {
  for (const Mount& mount : plan.mounts) {
    if (!plan.identity.privileged_launcher || mount.kind != Mount::Kind::Host || mount.layered) {
      continue;
    }
    const auto source = open_exactly(AT_FDCWD, mount.source);
    auto& tree = trees_[mount.path];
    if (mount.as_owner) {
      tree = as_cells_own(plan, source.get(), status_of(source.get()));
      if (!tree && mount.writable) {
        throw common::Error(
            "cannot make " + mount.source + " writable: id-mapped mounts do not work there",
            "Run sandcell as an ordinary user who owns it, or move it to another file system.");
      }
      if (!tree && has_private_files(source.get())) {
        tree =
            make_private_copy(source.get(), mount.source, plan.identity.host_id.value_or(kCellId));
      }
    }
    if (!tree) {
      tree = clone_tree(source.get(), mount.source);
    }
  }
}

common::UniqueFd HostTrees::as_cells_own(const Plan& plan, int source, const struct stat& owner) {
  auto tree = clone_tree(source, "a host path");
  if (plan.identity.uid != kCellId) {
    return tree;
  }
  auto& mapping = mappings_[{owner.st_uid, owner.st_gid}];
  if (!mapping) {
    mapping =
        make_owner_mapping(owner.st_uid, owner.st_gid, plan.identity.host_id.value_or(kCellId));
  }
  return try_map_ids(tree.get(), mapping.get()) ? std::move(tree) : common::UniqueFd();
}

void HostTrees::expect_layers(const std::string& path, Channel launcher) {
  layers_.emplace(path, std::move(launcher));
}

common::UniqueFd HostTrees::take(const Mount& mount) {
  if (mount.layered) {
    return accept_layers(layers_.extract(mount.path).mapped(), mount);
  }
  if (auto prepared = trees_.extract(mount.path)) {
    return std::move(prepared.mapped());
  }
  return clone_tree(open_exactly(AT_FDCWD, mount.source).get(), mount.source);
}

void HostTrees::release_trees() {
  trees_.clear();
  layers_.clear();
}

}  // namespace cell
