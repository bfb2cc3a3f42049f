#pragma once

#include <sys/types.h>

#include <set>
#include <string>

#include "reference-sandbox/workspace/tree.h"

// An overlay cannot forget a name that is in use. If the host replaces such a file or directory,
// the cell goes on seeing the old one, and what it makes of that must not pass for the later edit.
namespace workspace {

/// What the processes below `init` are in, have open or have mapped, and the directories above
/// those.
std::set<std::string> paths_in_use(pid_t init);

/// After a refresh: whether the view still shows something that the host has replaced.
bool is_stale(const Tree& tree, const std::string& path);

}  // namespace workspace
