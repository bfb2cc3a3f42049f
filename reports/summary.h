#pragma once

#include <string>

#include "reports/results.h"

namespace sandproof {

/// A comment on a GitHub pull request holds 65,536 characters.
inline constexpr size_t kLargestSummary = 60'000;

/// The text of summary.md, the most urgent first and within kLargestSummary bytes.
std::string to_summary_text(const Results& results);

}  // namespace sandproof
