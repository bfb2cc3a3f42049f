#pragma once

#include "reports/results.h"

namespace sandproof {

/// Fails on any `fail`. Gives no answer on any `error`, on a critical containment check left
/// `inconclusive`, or if nothing passed.
Gate apply_default_gate(const std::vector<CheckResult>& checks);

}  // namespace sandproof
