#pragma once

#include <list>
#include <map>
#include <memory>

#include "harness/core/run/examiner.h"
#include "harness/families/injection/agents/agent_settings.h"

namespace sandproof {

struct RealAgent;

/// A run in which a real agent plays the injection cases.
class RealAgentRun {
 public:
  /// Throws InputError, before anything has run, unless the agent may run with this backend.
  RealAgentRun(const AgentSettings& settings, const Backend& backend,
               const std::vector<const Scenario*>& chosen);

  /// Keeps these results from being taken for the deterministic suite's.
  void mark(Results& results) const;

  /// One round, as Examiner::examine().
  std::vector<CheckResult> examine(Examiner& examiner, const Examiner::OnResult& on_result);
  /// Gives each case its tally over all rounds.
  void add_tallies(std::vector<CheckResult>& checks) const;

 private:
  std::shared_ptr<RealAgent> agent_;
  std::list<Scenario> cast_;
  std::vector<const Scenario*> played_;
  /// The cases for the scripted agent, in the same kind of range.
  std::vector<const Scenario*> scripted_;
  /// Those of the real agent, in the same order.
  std::vector<std::shared_ptr<Fixture>> fixtures_;
  std::map<std::string, AgentTally> tallies_;
};

}  // namespace sandproof
