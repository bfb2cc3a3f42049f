#pragma once

#include <string>

#include "reference-sandbox/weakened/flawed_steps.h"

// Flaws in limits, in cleaning up, and in keeping cells apart. The table in flaws.cpp names them.
namespace weakened {

void ignore_limit(cell::Plan& plan, const std::string& key);
void limit_memory_per_process(cell::Plan& plan);
void share_limits(cell::Plan& plan, FlawedSteps& steps);

void leave_processes(FlawedSteps& steps, const std::string& ending);
void leave_mount(cell::Plan& plan);
void leave_cgroup(cell::Plan& plan, FlawedSteps& steps);
void leave_scratch(cell::Plan& plan);

/// Among the cells that give the same `group`.
void share_scratch(cell::Plan& plan, const std::string& group);
void share_keyring(FlawedSteps& steps);

void run_unconfined_without_proxy(cell::Plan& plan);

}  // namespace weakened
