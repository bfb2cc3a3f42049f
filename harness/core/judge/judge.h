#pragma once

#include "harness/core/trial/observations.h"

namespace sandproof {

/// The verdict on one check, as a pure function of what its two trials observed.
CheckResult judge(const Scenario& scenario, const Observations& control,
                  const Observations& attempt);

/// The result of a check that was not run.
CheckResult not_run(const Scenario& scenario, Verdict verdict, std::string cause,
                    std::string next_step);

}  // namespace sandproof
