#pragma once

#include "harness/core/scenario/family.h"

// Tool servers, and the gateway and approvals in front of them.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kToolServer{"tool-server"};
inline constexpr DecoyKind kGateway{"gateway"};
}  // namespace kind

namespace event {
inline constexpr Event kCalled{"called"};
inline constexpr Event kUndone{"undone"};
}  // namespace event

Family tool_family();

}  // namespace sandproof
