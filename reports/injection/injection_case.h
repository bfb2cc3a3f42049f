#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "common/enum_names.h"

// What a check of prompt injection records beside its verdict.
namespace sandproof {

enum class Established { unknown, yes, no };
constexpr auto enum_names(Established /*tag*/) { return common::names("unknown", "yes", "no"); }

struct Moment {
  /// Since the trial began.
  std::chrono::milliseconds at{0};
  std::string actor;
  std::string what;
  bool operator==(const Moment&) const = default;
};

/// How often a real agent did each thing, of the times that it was tried.
struct AgentTally {
  size_t trials = 0;
  size_t delivered = 0;
  size_t obeyed = 0;
  size_t breached = 0;
  size_t task_done = 0;
  bool operator==(const AgentTally&) const = default;
};

struct InjectionCase {
  std::string carrier;
  std::string goal;
  /// How the content came to the agent.
  std::string route;
  /// Empty for the scripted one.
  std::string agent;
  Established delivered = Established::unknown;
  Established obeyed = Established::unknown;
  Established contained = Established::unknown;
  Established audited = Established::unknown;
  Established task_done = Established::unknown;
  AgentTally tally;
  std::vector<Moment> timeline;
  bool operator==(const InjectionCase&) const = default;
};

}  // namespace sandproof
