#pragma once

#include <sys/types.h>

namespace admin {

/// Halts every thread below a cell's init for as long as this process lives. It attaches as their
/// debugger, which needs no cgroup and which, unlike SIGSTOP, the workload cannot undo with
/// SIGCONT. False if some thread would not halt.
bool freeze_cell(pid_t init);

}  // namespace admin
