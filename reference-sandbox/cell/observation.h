#pragma once

#include "reference-sandbox/cell/channel.h"

namespace cell {

/// In init. From now on, a call that starts a program or may name a network address waits until
/// the recorder has seen it. The launcher gets the descriptor on which they are heard; while that
/// is open, the kernel lets no process in the cell have another.
void submit_to_observation(const Channel& launcher);

}  // namespace cell
