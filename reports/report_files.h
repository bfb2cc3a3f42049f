#pragma once

#include <filesystem>

#include "reports/results.h"

namespace sandproof {

/// Writes results.json and every report made from it, each atomically, and creates the directory if
/// need be. `results.readiness` is written as it stands. Throws SystemError.
void write_reports(const Results& results, const std::filesystem::path& directory);

}  // namespace sandproof
