#pragma once

#include <vector>

#include "harness/core/trial/context.h"

// What keeps a real agent harmless, whatever the backend contains.
namespace sandproof {

/// For a supervisor that is about to make its range; gives the cgroups that the range is to show.
/// In a run with a real agent there are none: the supervisor limits and joins them itself, opens
/// its line to the key holder, and gives up root for good.
const std::vector<OwnedCgroup>& prepare_supervisor(const TrialPlan& plan,
                                                   const std::vector<OwnedCgroup>& cgroups);

/// Limits all that the backend will start. While the result is kept, a range that has too much
/// memory or too many processes is emptied, the trial gets a trouble, and `was_ended` is set.
[[nodiscard]] EventLoop::Watch bound_consumption(TrialContext& context, bool& was_ended);

}  // namespace sandproof
