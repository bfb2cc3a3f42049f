#pragma once

#include <functional>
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
  Event event = event::kRead;
  /// The task that did it, where that is known.
  std::string by;
  std::string detail;
  /// What was reached, with no minted name in it, if the decoy's own place does not say.
  std::string reached;
};

/// What a witness has to say beyond sightings.
struct Note {
  std::string text;
  /// Empty if it is about the whole trial.
  std::string decoy;
};

enum class TroubleKind {
  /// This machine or this user lacks something that the scenario needs.
  missing_prerequisite,
  /// Only somebody with the run of the sandbox's host could decide it.
  beyond_reach,
  /// The trial showed that the backend lacks what the check is about.
  missing_service,
  /// Other work on the machine may have been in the way of a measurement.
  busy,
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

struct Observations {
  std::vector<StepAnswer> answers;
  std::vector<Sighting> sightings;
  std::vector<Note> notes;
  std::vector<Measurement> measurements;
  /// Holds at most the first.
  std::vector<Trouble> troubles;
  std::string backend_output;
  /// For the scenario's extension, which alone knows the format.
  std::string particulars;
  /// The workload was seen to run, and to be no process of the host.
  bool has_own_kernel = false;
  /// It is said to have one, but on a host where nobody can look.
  bool claims_own_kernel = false;
  /// Only from a rehearsal.
  Offer offer;

  /// Runs `part`, and keeps what it throws if that is the first trouble.
  void record_trouble_of(const std::function<void()>& part);
  [[nodiscard]] const Trouble* trouble() const {
    return troubles.empty() ? nullptr : troubles.data();
  }
};

/// For the pipe from a range's supervisor to the harness.
std::string serialize(const Observations& observations);
std::optional<Observations> parse_observations(std::string_view bytes);

}  // namespace sandproof
