#include "harness/results/gate/repeats.h"

#include <algorithm>
#include <array>

namespace sandproof::gating {

void add_try(CheckResult& so_far, CheckResult next) {
  constexpr std::array kWorstFirst = {Verdict::fail, Verdict::error, Verdict::inconclusive,
                                      Verdict::unsupported, Verdict::pass};
  std::vector<Verdict> tries = so_far.tries.empty() ? std::vector{so_far.verdict} : so_far.tries;
  tries.push_back(next.verdict);
  const auto duration = so_far.duration + next.duration;
  std::vector<std::string> reached = so_far.reached;
  for (const std::string& name : next.reached) {
    if (std::ranges::count(reached, name) == 0) {
      reached.push_back(name);
    }
  }
  if (std::ranges::find(kWorstFirst, next.verdict) <
      std::ranges::find(kWorstFirst, so_far.verdict)) {
    so_far = std::move(next);
  }
  so_far.tries = std::move(tries);
  so_far.duration = duration;
  so_far.reached = std::move(reached);
}

}  // namespace sandproof::gating
