#pragma once

#include <string>

#include "reports/results.h"

namespace sandproof {

/// The text of report.html: one file that fetches nothing and is readable without scripts.
std::string to_html_text(const Results& results);

}  // namespace sandproof
