#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "reports/results.h"

namespace sandproof {

inline constexpr int kResultsSchema = 1;
inline constexpr size_t kLargestResultsFile = size_t{64} * 1024 * 1024;
inline constexpr size_t kDeepestResultsNesting = 32;
inline constexpr size_t kMostResultsValues = 2'000'000;

/// The text of results.json. All text goes through common::printable(); apart from that, reading
/// it back gives the same results.
std::string to_json_text(const Results& results);

/// Throws InputError for anything but a results file within the limits above. Fields that it does
/// not know are ignored.
Results load_results(const std::filesystem::path& path);
Results parse_results(std::string_view text, const std::string& file_name);

}  // namespace sandproof
