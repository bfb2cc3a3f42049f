#pragma once

#include <string>

#include "reports/results.h"

namespace sandproof {

/// The text of results.sarif: SARIF 2.1.0, with all that GitHub's code scanning requires.
std::string to_sarif_text(const Results& results);

}  // namespace sandproof
