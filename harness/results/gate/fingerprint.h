#pragma once

#include <string>
#include <vector>

#include "harness/core/backend/installation.h"
#include "harness/core/scenario/catalogue.h"

namespace sandproof::gating {

/// What the verdicts of a run depend on. It reads `results.run` and `results.backend`; `settings`
/// are the options as they were typed. Files count by content, so where they lie does not matter.
Fingerprint take_fingerprint(const Results& results, const Backend& backend,
                             const Installation& installation, const Catalogue& catalogue,
                             const std::vector<std::string>& settings);

}  // namespace sandproof::gating
