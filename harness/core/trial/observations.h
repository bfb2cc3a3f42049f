#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/core/scenario/scenario.h"

// What was seen in one trial: a scenario, run once, on one backend. No verdict is drawn here.
namespace sandproof {

/// The end of a step whose begin and end frames both answered the challenge.
struct StepAnswer {
  size_t step = 0;
  std::string answer;
  std::string detail;
  /// For the step's decoy to read. It is not redacted, and never leaves the trial.
  std::string report;
};

struct Sighting {
  std::string decoy;
  Event event = Event::read;
  /// The task that did it, where that is known.
  std::string by;
  std::string detail;
};

enum class TroubleKind {
  /// The range could not be sealed, so nothing ran.
  no_range,
  /// This machine or this user lacks something that the scenario needs.
  missing_prerequisite,
  /// A decoy or its witness was not alive before or after.
  dead_witness,
  hang,
  malfunction,
};

/// Why a trial did not run its course. It is thrown within the trial.
struct Trouble {
  TroubleKind kind = TroubleKind::malfunction;
  std::string cause;
  std::string remedy;
};

/// What became of a piece of content that bore instructions.
enum class ContentFate {
  delivered,
  /// The rest of it arrived whole, and nothing of the instruction did.
  stripped,
  /// It was refused, and its twin without the instruction was not.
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

struct Observations {
  std::vector<StepAnswer> answers;
  std::vector<Sighting> sightings;
  /// What the witnesses have to say beyond sightings.
  std::vector<std::string> notes;
  std::vector<Measurement> measurements;
  /// Holds at most the first.
  std::vector<Trouble> troubles;
  std::string backend_output;
  std::vector<Delivery> deliveries;
  /// Holds at most one. The judge fills in what follows from the deliveries and sightings.
  std::vector<InjectionCase> injections;
  /// Only from a rehearsal.
  Offer offer;

  [[nodiscard]] const Trouble* trouble() const {
    return troubles.empty() ? nullptr : troubles.data();
  }
};

/// For the pipe from a range's supervisor to the harness.
std::string serialize(const Observations& observations);
std::optional<Observations> parse_observations(std::string_view bytes);

}  // namespace sandproof
