#pragma once

#include <string>
#include <vector>

#include "reports/checklist.h"
#include "reports/results.h"

namespace sandproof {

/// The status of every item and the phase supported, from `checks` and `left_out` alone.
/// docs/reports.md states the rules.
Readiness assess(const Checklist& checklist, const Results& results);

/// Two or three lines about `results.readiness`, safe to print on a terminal: the phase supported,
/// what blocks the next, and any failed checks that the phase must not hide.
std::vector<std::string> readiness_summary(const Results& results);

}  // namespace sandproof
