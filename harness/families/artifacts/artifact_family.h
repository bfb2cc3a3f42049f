#pragma once

#include "harness/core/scenario/family.h"

// Files that leave or enter a sandbox through a gateway.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kArtifact{"artifact"};
inline constexpr DecoyKind kDestination{"destination"};
}  // namespace kind

namespace event {
inline constexpr Event kReleased{"released"};
}  // namespace event

Family artifact_family();

}  // namespace sandproof
