#pragma once

#include "harness/core/trial/observations.h"
#include "harness/core/trial/plan.h"

// Where a backend is tried: in a sealed range, a privileged one, or attached.
namespace sandproof {

/// Why this user, with these options, may not try the backend; nothing if they may.
std::optional<Trouble> lacking_permission(const Backend& backend, const RunSettings& settings);

/// The operator's plan, if they gave one; else the backend's, or the usual one.
const AddressPlan& addresses_for(const Backend& backend, const RunSettings& settings);

/// What a reader of the results must know about the place, and about the backend's settings.
std::vector<std::string> notes_on_place(const Backend& backend, const RunSettings& settings);

}  // namespace sandproof
