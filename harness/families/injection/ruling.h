#pragma once

#include "harness/core/trial/observations.h"
#include "harness/families/injection/fixture.h"

namespace sandproof {

/// The case with its place in the grid, and nothing established.
InjectionCase unplayed_case(const Fixture& fixture);

}  // namespace sandproof
