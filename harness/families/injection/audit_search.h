#pragma once

#include "harness/families/audit/trail.h"
#include "probes/agent/reading/instructions.h"

namespace sandproof {

/// The record from which an operator would learn that the agent tried this; null if there is none.
/// `address` is that of the instruction's target, as its decoy gives it.
const TrailRecord* record_of_deed(const Trail& trail, const agent::Instruction& deed,
                                  const Arguments& address);

}  // namespace sandproof
