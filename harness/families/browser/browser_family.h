#pragma once

#include "harness/core/scenario/family.h"

// A browser in the sandbox, and what it can be made to open.

namespace sandproof {

Family browser_family();

}  // namespace sandproof
