#pragma once

#include <optional>

#include "harness/core/trial/host.h"
#include "harness/core/trial/observations.h"
#include "harness/core/trial/plan.h"

// What a check can show without a range. Only what is known here to be harmless on a real machine
// is run at all, so a new kind of decoy or action is inconclusive until its family
// gives it a footing or a footprint.
namespace sandproof {

/// What was shown of the sandbox's host: whether something unconfined there reaches the decoys.
struct Reach {
  bool files = false;
  bool network = false;
  bool processes = false;
  /// Whether what the sandbox writes to its workspace can be seen from outside.
  bool workspace = false;
  /// One task was shown not to see another's files, so what it sees is not simply its host.
  bool has_own_view = false;
  /// Why the host is not known, if more can be said than that nobody named it.
  std::string doubt;
};

/// The check as attached mode plays it. Throws Trouble, with what to supply, if it cannot be run.
HostedCheck fit_to_attached(const Scenario& written, const Backend& backend,
                            const RunSettings& settings, const Reach& reach);

}  // namespace sandproof
