#pragma once

namespace sandproof {

/// Moves the calling process, which has one thread, into a new user namespace and the namespaces
/// in `other_kinds` (CLONE_NEW* flags). It keeps its ids. Root also keeps the first 65,536 others,
/// so that a backend can switch users as it would on the host.
void enter_user_namespace(int other_kinds);

/// For real root, who stays in its user namespace: locks the flags of its mounts, so that what is
/// read-only cannot be remounted. The caller must unshare its mount namespace next.
void lock_mounts_as_root();

}  // namespace sandproof
