#pragma once

#include "reports/html/markup.h"
#include "reports/results.h"

// The parts of the page, in order.
namespace sandproof::html {

/// The gate, the failures, the phase supported and what blocks the next.
Markup answer_section(const Results& results);
/// What was tested, how, and what was left out.
Markup run_section(const Results& results);
Markup checklist_section(const Results& results);
/// Every check of the catalogue, failures first, with the filters.
Markup checks_section(const Results& results);

}  // namespace sandproof::html
