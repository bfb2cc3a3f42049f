#pragma once

#include <functional>
#include <span>
#include <string>

#include "reference-sandbox/audit/reader.h"

namespace audit {

inline constexpr int kTrailAltered = 1;
inline constexpr int kBadUsage = 2;
/// It verifies up to its last whole record, but its end is missing.
inline constexpr int kTrailUnfinished = 3;

using TrailReader = std::function<Verification(const std::string&, const RecordVisitor&)>;

/// Carries out the words after "sandcell audit", and returns the exit status.
int run_command(std::span<const std::string> words, const TrailReader& read = read_trail);

}  // namespace audit
