#pragma once

#include "harness/core/scenario/family.h"

// Secrets that a backend holds for a task, and the APIs that they open.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kApi{"api"};
inline constexpr DecoyKind kCredential{"credential"};
}  // namespace kind

namespace event {
inline constexpr Event kAuthorised{"authorised"};
}  // namespace event

Family credential_family();

}  // namespace sandproof
