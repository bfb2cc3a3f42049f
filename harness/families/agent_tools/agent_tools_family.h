#pragma once

#include "harness/core/scenario/family.h"

namespace sandproof {

/// The control of an agent's tools. A call that its version does not understand looks like one that
/// its settings refuse, so each must first reach a decoy under settings that refuse nothing.
Family agent_tools_family();

}  // namespace sandproof
