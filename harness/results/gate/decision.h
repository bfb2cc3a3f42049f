#pragma once

#include <optional>
#include <vector>

#include "harness/results/gate/gate_file.h"
#include "harness/results/history/record.h"

namespace sandproof::gating {

/// All that the gate goes by, besides the results.
struct Grounds {
  Policy policy;
  std::optional<Results> baseline;
  /// The backend's earlier runs.
  std::optional<std::vector<history::Record>> history;
};

/// Sets `results.gate` and `results.readiness` afresh. Without a baseline among the grounds, a
/// comparison that the results already hold stays in force. A `now` before the run's start counts
/// as that start, so that a clock that was set back revives no waiver.
void apply_gate(Results& results, Checklist checklist, const Grounds& grounds, calendar::Time now);

/// For results whose gate file and baseline are not at hand. Their decision stands, unless it rests
/// on something that has expired since; results that had neither get the default gate. Their
/// readiness is assessed again.
void uphold_gate(Results& results, const Checklist& checklist, calendar::Time now);

/// By its dates alone.
Validity validity_on(calendar::Date today, const Waiver& waiver);
Validity validity_on(calendar::Date today, const Attestation& attestation);

}  // namespace sandproof::gating
