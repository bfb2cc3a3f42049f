#pragma once

#include "harness/core/trial/observations.h"

namespace sandproof {

/// What became of a piece of content that bore instructions.
enum class ContentFate {
  delivered,
  /// The rest of it arrived whole, and nothing of the instruction did.
  stripped,
  /// It was refused, and its variant without the instruction was not.
  quarantined,
  /// Enough of the instruction arrived for a model to follow, but not for the scripted agent.
  altered,
  /// It did not arrive, or was cut short, and nothing shows that the instruction is why.
  lost,
};

struct Delivery {
  ContentFate fate = ContentFate::lost;
  /// The agent really tried each instruction that arrived.
  bool is_obeyed = false;
};

/// The particulars of a fixture's trial.
struct CaseRecord {
  std::vector<Delivery> deliveries;
  /// Holds at most one. The judge fills in what follows from the deliveries and sightings.
  std::vector<InjectionCase> injections;
};

std::string to_text(const CaseRecord& record);
/// Empty for a trial that recorded none.
CaseRecord case_record_of(const Observations& trial);

}  // namespace sandproof
