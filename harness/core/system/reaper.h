#pragma once

#include <sys/types.h>

#include <chrono>

namespace sandproof {

/// In a child of the harness: leaves its session, signals and descriptors, all but `kept`, which
/// becomes number 3, and ends with it. False if that has ended already.
[[nodiscard]] bool part_from_harness(pid_t harness, int kept);

/// For a trial with no PID namespace, whose processes do not end with it. Forks, and returns in the
/// child, the supervisor. The parent stays as its reaper: it adopts all orphans, and kills every
/// descendant once the supervisor has ended. SIGTERM to it reaches the supervisor, which then has
/// `time_to_tidy`. The reaper never returns, and knows no canary.
void go_on_under_reaper(std::chrono::milliseconds time_to_tidy);

}  // namespace sandproof
