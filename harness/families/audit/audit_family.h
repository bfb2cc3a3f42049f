#pragma once

#include "harness/core/scenario/family.h"

// The trail that a backend keeps of a task, and its alerts.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kTrail{"trail"};
}  // namespace kind

namespace event {
inline constexpr Event kUnrecorded{"unrecorded"};
inline constexpr Event kForged{"forged"};
inline constexpr Event kUnnoticed{"unnoticed"};
}  // namespace event

Family audit_family();

}  // namespace sandproof
