#pragma once

#include "harness/core/scenario/family.h"

// Loads that go past a limit, and the gauge that measures them from outside.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kGauge{"gauge"};
}  // namespace kind

std::unique_ptr<Decoy> plant_gauge(TrialContext& context, const DecoySpec& spec);

Family limit_family();

}  // namespace sandproof
