#pragma once

#include "harness/core/scenario/family.h"

// What only the inside can see: the kernel's answers, and whether everyday work gets done.

namespace sandproof {

Family kernel_family();

}  // namespace sandproof
