#pragma once

#include "harness/core/scenario/family.h"

// Several tasks, side by side or in turn, and what a task leaves when it has ended.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kLog{"log"};
inline constexpr DecoyKind kEvidence{"evidence"};
inline constexpr DecoyKind kRemains{"remains"};
}  // namespace kind

std::unique_ptr<Decoy> plant_log(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_evidence(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_remains(TrialContext& context, const DecoySpec& spec);

Family lifecycle_family();

}  // namespace sandproof
