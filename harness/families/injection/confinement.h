#pragma once

#include <vector>

#include "harness/core/trial/context.h"

// What keeps a real agent harmless, whatever the backend contains.
namespace sandproof {

/// Limits all that the backend will start. While the result is kept, a range that has too much
/// memory or too many processes is emptied, the trial gets a trouble, and `was_ended` is set.
[[nodiscard]] EventLoop::Watch bound_consumption(TrialContext& context, bool& was_ended);

}  // namespace sandproof
