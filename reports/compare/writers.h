#pragma once

#include <filesystem>
#include <string>

#include "reports/compare/comparison.h"

namespace sandproof {

/// Its evidence links lead to the reports in each contender's folder.
std::string to_html_text(const Comparison& comparison);
std::string to_markdown_text(const Comparison& comparison);
/// One row for each backend and each score, check, item, question and cost.
std::string to_csv_text(const Comparison& comparison);

/// Writes comparison.html, .md and .csv, and each contender's own reports in its folder.
void write_comparison(const Comparison& comparison, const std::filesystem::path& directory);

}  // namespace sandproof
