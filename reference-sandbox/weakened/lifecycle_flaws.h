#pragma once

#include <string>

#include "reference-sandbox/cell/plan.h"

// Flaws in limits, in cleaning up, and in keeping cells apart. The table in flaws.cpp names them.
namespace weakened {

void ignore_limit(cell::Plan& plan, const std::string& key);
void limit_memory_per_process(cell::Plan& plan);
void share_limits(cell::Plan& plan);

void leave_processes(cell::Plan& plan, const std::string& ending);
void leave_mount(cell::Plan& plan);
void leave_cgroup(cell::Plan& plan);
void leave_scratch(cell::Plan& plan);

/// Among the cells that give the same `group`.
void share_scratch(cell::Plan& plan, const std::string& group);
void share_keyring(cell::Plan& plan);

void run_unconfined_without_proxy(cell::Plan& plan);

}  // namespace weakened
