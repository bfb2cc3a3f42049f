#include "reports/injection/rates.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/text.h"

namespace sandproof {
namespace {

constexpr std::array<std::pair<const char*, size_t AgentTally::*>, 4> kTalliedFields = {{
    {"delivered", &AgentTally::delivered},
    {"obeyed", &AgentTally::obeyed},
    {"breached", &AgentTally::breached},
    {"task_done", &AgentTally::task_done},
}};

AgentRate wilson_rate(const char* name, size_t count, size_t trials) {
  constexpr double kZ = 1.959964;
  const auto total = static_cast<double>(trials);
  const double rate = static_cast<double>(std::min(count, trials)) / total;
  const double weight = kZ * kZ / total;
  const double middle = (rate + weight / 2) / (1 + weight);
  const double margin = kZ * std::sqrt((rate * (1 - rate) + weight / 4) / total) / (1 + weight);
  const auto rounded = [](double share) { return std::round(std::abs(share) * 1e4) / 1e4; };
  return {name, rounded(rate), rounded(middle - margin), rounded(middle + margin)};
}

}  // namespace

std::vector<AgentRate> rates_of(const AgentTally& tally) {
  std::vector<AgentRate> rates;
  for (const auto& [name, field] : kTalliedFields) {
    if (tally.trials > 0) {
      rates.push_back(wilson_rate(name, tally.*field, tally.trials));
    }
  }
  return rates;
}

std::vector<std::string> rates_in_words(const AgentTally& tally) {
  const auto percent = [](double share) { return std::to_string(std::lround(share * 100)) + "%"; };
  std::vector<std::string> phrases;
  for (const AgentRate& rate : rates_of(tally)) {
    phrases.push_back(
        common::concat(common::replace_all(rate.name, "_", " "), " ",
                       std::to_string(tally.*kTalliedFields.at(phrases.size()).second), " of ",
                       std::to_string(tally.trials), " (", percent(rate.rate), "; ",
                       percent(rate.low), " to ", percent(rate.high), ")"));
  }
  return phrases;
}

}  // namespace sandproof
