#pragma once

#include <optional>

#include "harness/core/scenario/scenario.h"

namespace sandproof {

/// A fixture of prompt injection as both trials play it on this backend: its content takes the
/// real route where the backend has one, and is an input file where it has not. Nothing for any
/// other scenario.
///
/// With no sandbox at all there is no service to lack: the agent reaches sites and tool servers
/// directly, as it does in every control.
std::optional<Scenario> fit_to_backend(const Scenario& written, const Offer& offer,
                                       Boundary boundary);

}  // namespace sandproof
