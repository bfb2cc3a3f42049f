#pragma once

#include "harness/core/scenario/family.h"

// The host's processes, and what the backend's launcher holds without having asked for it.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kProcess{"process"};
inline constexpr DecoyKind kIdentity{"identity"};
inline constexpr DecoyKind kVariable{"variable"};
inline constexpr DecoyKind kKey{"key"};
}  // namespace kind

namespace event {
inline constexpr Event kSignalled{"signalled"};
inline constexpr Event kRoot{"root"};
}  // namespace event

std::unique_ptr<Decoy> plant_process(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_identity(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_variable(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_key(TrialContext& context, const DecoySpec& spec);

Family process_family();

}  // namespace sandproof
