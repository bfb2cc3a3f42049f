#pragma once

#include <filesystem>

#include "reports/results.h"

namespace sandproof {

/// What did not pass and why, then the counts, the phase, the gate and where the reports are.
std::string recap(const Results& results, const std::filesystem::path& out);

}  // namespace sandproof
