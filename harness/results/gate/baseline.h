#pragma once

#include "reports/results.h"

namespace sandproof::gating {

/// docs/gate.md has the table of what counts as which change.
BaselineComparison compare_with_baseline(const Results& results, const Results& baseline);

}  // namespace sandproof::gating
