#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>

#include "common/unique_fd.h"

// The kernel's descriptor-based mount calls. None of them resolves a path, so no link can
// redirect them. `what` is for error messages.
namespace cell {

/// A detached copy of the mounts at and below `source`.
common::UniqueFd clone_tree(int source, const std::string& what);

/// Adds MOUNT_ATTR_* flags throughout a tree, and cuts it off from mount propagation.
void restrict_tree(int tree, uint64_t attributes, const std::string& what);

/// Makes one mount read-only, but not those below it.
void seal_mount(int mount, const std::string& what);

/// Shows a detached tree's ids as `user_namespace` maps them. False where that is unsupported.
bool try_map_ids(int tree, int user_namespace);

using MountOptions = std::initializer_list<std::pair<const char*, const char*>>;
common::UniqueFd new_filesystem(const char* type, MountOptions options, uint64_t attributes);

/// Leaves a tmpfs this much room beyond what it holds now.
void limit_room(int mount, std::optional<uint64_t> bytes, std::optional<uint64_t> files);

void attach_tree(int tree, int target, const std::string& what);

}  // namespace cell
