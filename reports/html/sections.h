#pragma once

#include "reports/html/markup.h"
#include "reports/results.h"

// The parts of the page, in order.
namespace sandproof::html {

/// The gate, the failures, the phase supported and what blocks the next.
Markup answer_section(const Results& results);
/// The causes of the failures, as a part of the answer; empty if there are none.
Markup findings_list(const Results& results);
/// What the gate asks, its rulings, waivers and attestations; empty if there is nothing to add.
Markup gate_section(const Results& results);
/// What differs from the baseline; empty without one.
Markup changes_section(const Results& results);
/// What was tested, how, and what was left out.
Markup run_section(const Results& results);
Markup checklist_section(const Results& results);
/// The grid of carriers and goals; empty without checks of prompt injection.
Markup injection_section(const Results& results);
/// One case's findings and timeline, for its entry among the checks.
Markup injection_details(const InjectionCase& injection);
/// Every check of the catalogue, failures first, with the filters.
Markup checks_section(const Results& results);

}  // namespace sandproof::html
