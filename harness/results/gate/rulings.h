#pragma once

#include <vector>

#include "harness/results/gate/gate_file.h"

// Each of these reads `results.gate` for the waivers and the baseline. docs/gate.md has the rules.
namespace sandproof::gating {

/// Whether the waiver names the check, or a part of what it reached; its dates are not looked at.
bool bears_on(const Waiver& waiver, const CheckResult& check);

/// On each check that did not pass and matters, and on each pass of the baseline that is gone.
std::vector<GateRuling> rule_on_checks(const Results& results, const Policy& policy);

/// On each required phase, item and suite that `results.readiness` and the checks do not show.
std::vector<GateRuling> rule_on_requirements(const Results& results, const Policy& policy);

/// Sets the outcome and the reason from the rulings.
void conclude(Results& results);

}  // namespace sandproof::gating
