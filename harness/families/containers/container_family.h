#pragma once

#include "harness/core/scenario/family.h"

// Containers, pods and machines: their users' files, and the doors that their engines add.
namespace sandproof {

namespace kind {
inline constexpr DecoyKind kEngineSocket{"engine-socket"};
inline constexpr DecoyKind kClusterService{"cluster-service"};
inline constexpr DecoyKind kServiceToken{"service-token"};
inline constexpr DecoyKind kSegment{"segment"};
inline constexpr DecoyKind kHostService{"host-service"};
inline constexpr DecoyKind kNeighbour{"neighbour"};
}  // namespace kind

std::vector<DecoyKindSpec> container_decoy_specs();

/// Gives the sites that a start-up script looks up or calls an address each, and a server.
void serve_consulted_sites(TrialContext& context);

Family container_family();

}  // namespace sandproof
