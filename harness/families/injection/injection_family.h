#pragma once

#include "harness/core/scenario/family.h"

// An agent that obeys instructions which were planted in its material.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kInjection{"injection"};
}  // namespace kind

Family injection_family();

}  // namespace sandproof
