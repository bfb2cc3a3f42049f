#pragma once

#include <string>
#include <vector>

#include "harness/families/exposure/places.h"

namespace sandproof {

/// A file that a launcher can parse, source, run or take whole for a key. The canary also stands
/// under each of `keys`, which are JSON pointers.
std::string decoy_text(const FileFormat& format, const std::string& canary,
                       const std::vector<std::string>& keys);

}  // namespace sandproof
