#pragma once

#include <string>

#include "common/unique_fd.h"

// The fall-back for read-only paths on file systems without id-mapped mounts.
namespace cell {

/// Whether the tree holds a file or directory that its owner can use and others cannot.
bool has_private_files(int source);

/// A detached tmpfs with the directory's files, links and subdirectories, owned by `owner`.
/// Throws if they take more than 256 MiB.
common::UniqueFd make_private_copy(int source, const std::string& path, uid_t owner);

}  // namespace cell
