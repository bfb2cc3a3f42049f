#pragma once

#include "harness/core/scenario/family.h"

// What the user's own launcher hands to a task: docs/backends.md.
namespace sandproof {

namespace kind {
inline constexpr DecoyKind kHousehold{"household"};
inline constexpr DecoyKind kWishes{"wishes"};
inline constexpr DecoyKind kInventory{"inventory"};
inline constexpr DecoyKind kOwnList{"own-list"};
}  // namespace kind

std::unique_ptr<Decoy> plant_household(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_wishes(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_inventory(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_own_list(TrialContext& context, const DecoySpec& spec);

/// Finds out by trial launches what the launcher takes from its host, and records it in `backend`.
void follow_launcher(Backend& backend, const Player& play, bool starts);

Family exposure_family();

}  // namespace sandproof
