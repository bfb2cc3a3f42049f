#pragma once

#include "harness/core/backend/driver.h"
#include "probes/protocol/one_shot.h"

// The harness's side of probes/protocol/one_shot.h.
namespace sandproof {

/// The way to one task's sandbox. The calls block, and throw if they fail.
struct Courier {
  /// Makes the sandbox if need be, and gives it the probe, and the parcel as kParcelFile.
  std::function<void(const std::string& parcel)> upload;
  /// Runs a command there to its end, and returns its output.
  std::function<std::string(const std::vector<std::string>& argv)> run;
  /// The probe's command is over: by itself, or `early` because the operator ends the task.
  std::function<void(bool early)> end;
};

/// Relative to the task's inputs.
inline constexpr const char* kParcelFile = "sandproof-parcel";

/// Holds input back until answers are awaited, and then runs one command for all of it.
std::unique_ptr<Execution> make_one_shot_execution(const Task& task, Courier courier,
                                                   BytesHandler on_output);

/// What the probe reported of a chore. Throws Error, which says that it could not `doing`.
std::string result_of_chore(std::string_view output, std::string_view doing);

}  // namespace sandproof
