#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/core/trial/context.h"

namespace sandproof {

/// The control's gateway. It stands in nobody's way: calls go straight to the servers, and it
/// learns of them from their logs.
/// Nothing for an operation that is not a gateway's. `grant` is the list of granted tools.
std::optional<ServiceReply> serve_as_careless_gateway(TrialContext& context,
                                                      const nlohmann::json& grant,
                                                      const std::string& op);

}  // namespace sandproof
