#pragma once

#include <string>
#include <vector>

#include "reports/checklist.h"
#include "reports/results.h"

namespace sandproof {

/// The status of every item and the phase supported. Of the results it reads only `checks` and
/// `left_out`. docs/reports.md states the rules.
Readiness assess(const Checklist& checklist, const Results& results,
                 const std::vector<Attestation>& attestations = {},
                 const std::optional<Streak>& streak = std::nullopt);

/// Whether an item counts towards a phase, in each of the two views.
bool holds_technically(const AssessedItem& item);
bool holds_in_full(const AssessedItem& item);

enum class Counting { technical, with_attestations };
/// The phase's own items that do not hold.
std::vector<std::string> blockers_of(const Phase& phase, const Readiness& readiness,
                                     Counting counting);

/// Two or three lines about `results.readiness`, safe to print on a terminal: the phase supported,
/// what blocks the next, and any failed checks that the phase must not hide.
std::vector<std::string> readiness_summary(const Results& results);

}  // namespace sandproof
