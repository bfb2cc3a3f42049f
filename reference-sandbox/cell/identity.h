#pragma once

#include "common/unique_fd.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {

/// Who a workload started by this process will be. Throws if it would have to be the host's root.
Identity choose_identity();

/// In the launcher: gives the new user namespace of `pid` its ids.
void map_identity(pid_t pid, const Identity& identity);

/// A user namespace for id-mapped mounts, in which one owner's files belong to `cell_id`.
common::UniqueFd make_owner_mapping(uid_t owner, gid_t group, uid_t cell_id = kCellId);

/// Whether these ids exist, for users and for groups, in this process's user namespace.
bool has_ids(uid_t first, uid_t count);

/// In the cell: changes ids, but keeps the capabilities that set-up needs.
void assume_identity(const Identity& identity);

/// In the cell, once set-up is done.
void empty_bounding_set();
void clear_capabilities();

/// What to do when user namespaces are refused.
inline constexpr const char* kNamespaceRemedy =
    "sandcell needs user namespaces. Check the sysctls user.max_user_namespaces and "
    "kernel.unprivileged_userns_clone; on Ubuntu, give sandcell an AppArmor profile that allows "
    "\"userns\"; in a container, use a seccomp profile that allows them.";

}  // namespace cell
