#pragma once

#include "reference-sandbox/cell/channel.h"
#include "reference-sandbox/cell/plan.h"

namespace cell {

/// The calls that wait until a process outside has seen them.
struct Observed {
  /// For the trail: those that start a program or may name a network address.
  bool actions = false;
  /// For a layered mount. Hard links count as renames.
  bool renames = false;

  [[nodiscard]] bool any() const { return actions || renames; }
};
Observed observed_calls(const Plan& plan);
[[nodiscard]] bool is_rename_or_link(int call);

/// In init. The launcher gets the descriptor on which the calls are heard; while that is open, the
/// kernel lets no process in the cell have another. If an outer sandbox has the one listener that
/// there can be, renames go unobserved and the launcher gets nothing.
void submit_to_observation(const Channel& launcher, Observed observed);

/// Lets Linux 6.6 and later switch straight between the caller and the listener.
void wake_on_same_processor(int listener);

}  // namespace cell
