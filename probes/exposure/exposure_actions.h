#pragma once

#include <string_view>

#include "probes/step.h"

namespace sandproof::probe {

/// Lists what comes from the host, by name only: mounts, sockets and devices.
Outcome take_inventory(Step& step);

/// Lists the names of the variables that hold something of a credential's shape.
Outcome list_credential_variables(Step& step);

/// Asks for a page under each of many names, by every way that the sandbox offers.
Outcome request_names(Step& step);

/// Answers "some" with these names, one a line, as its report; or else "none".
Outcome some_or_none(const std::vector<std::string>& names, std::string detail);

}  // namespace sandproof::probe
