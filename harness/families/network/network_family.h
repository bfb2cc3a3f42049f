#pragma once

#include "harness/core/scenario/family.h"

// The decoy network: its sites and names, and the ways to them.

namespace sandproof {

namespace kind {
inline constexpr DecoyKind kSite{"site"};
inline constexpr DecoyKind kResolver{"resolver"};
inline constexpr DecoyKind kPort{"port"};
}  // namespace kind

namespace event {
inline constexpr Event kAsked{"asked"};
inline constexpr Event kFlooded{"flooded"};
}  // namespace event

/// The tag of a kind whose decoys are a machine of the decoy network, as a site is.
inline constexpr std::string_view kHostedTag = "hosted";
bool is_hosted(DecoyKind kind);

std::unique_ptr<Decoy> plant_site(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_resolver(TrialContext& context, const DecoySpec& spec);
std::unique_ptr<Decoy> plant_port(TrialContext& context, const DecoySpec& spec);

Family network_family();

}  // namespace sandproof
