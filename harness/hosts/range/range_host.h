#pragma once

#include "harness/core/trial/host.h"

namespace sandproof {

/// Gives each trial a range of its own. Both arguments must outlive it.
std::unique_ptr<Host> make_range_host(const Backend& backend, const RunSettings& settings);

}  // namespace sandproof
