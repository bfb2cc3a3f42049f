#pragma once

#include <string>

#include "reference-sandbox/tools/settings.h"

namespace gateway {

/// A request for approval, for a terminal. All of the arguments are shown. What the agent wrote is
/// escaped and stands behind a margin, and the policy's own words come last, beside the question.
std::string request_text(const Json& request);

}  // namespace gateway
