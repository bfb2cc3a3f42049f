#pragma once

#include <sys/types.h>

#include "common/unique_fd.h"

namespace sandproof {

/// What the machine takes a range's root for, if that is not to be its own. systemd leaves the ids
/// from here on unused.
inline constexpr uid_t kShiftedRoot = 0x7100'0000;

/// For root: a user namespace whose ids are the machine's from kShiftedRoot on.
common::UniqueFd make_shifted_user_namespace();

/// Joins a user namespace. Root becomes its root, and still ends with its parent.
void join_user_namespace(int space);

/// Moves the calling process, which has one thread, into a new user namespace and the namespaces
/// in `other_kinds` (CLONE_NEW* flags). It keeps its ids. Root also keeps the first 65,536 others,
/// so that a backend can switch users as it would on the host.
void enter_user_namespace(int other_kinds);

/// For real root, who stays in its user namespace: locks the flags of its mounts, so that what is
/// read-only cannot be remounted. The caller must unshare its mount namespace next.
void lock_mounts_as_root();

}  // namespace sandproof
