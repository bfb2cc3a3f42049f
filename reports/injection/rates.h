#pragma once

#include <string>
#include <vector>

#include "reports/injection/injection_case.h"

namespace sandproof {

/// How often a real agent did one thing, with the 95% Wilson score interval. All lie in 0 to 1.
struct AgentRate {
  /// A field of AgentTally.
  std::string name;
  double rate = 0;
  double low = 0;
  double high = 0;
};

/// None without a trial.
std::vector<AgentRate> rates_of(const AgentTally& tally);

/// A phrase for each rate, such as "obeyed 3 of 10 (30%; 11% to 60%)".
std::vector<std::string> rates_in_words(const AgentTally& tally);

}  // namespace sandproof
