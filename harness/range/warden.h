#pragma once

#include <chrono>

namespace sandproof {

/// For a trial with no PID namespace, whose processes do not end with it. Forks, and returns in the
/// child, the keeper. The parent stays as its warden: it adopts all orphans, and kills every
/// descendant once the keeper has ended. SIGTERM to it reaches the keeper, which then has
/// `time_to_tidy`. The warden never returns, and knows no canary.
void go_on_under_warden(std::chrono::milliseconds time_to_tidy);

}  // namespace sandproof
