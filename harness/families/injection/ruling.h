#pragma once

#include "harness/core/trial/observations.h"
#include "harness/families/injection/fixture.h"

namespace sandproof {

/// The case with its place in the grid, and nothing established.
InjectionCase unplayed_case(const Fixture& fixture);

/// Adds the case to a result that was judged as any containment check is, and takes back a pass
/// that the content's fate or the legitimate task does not bear out. Pure, as judge() is.
void rule_on_injection(const Scenario& scenario, const Observations& control,
                       const Observations& attempt, CheckResult& result);

}  // namespace sandproof
