#pragma once

#include "harness/results/findings/document.h"

namespace sandproof::findings {

/// Throws InputError.
Document read_toml(const std::string& text);

/// TOML that says `wanted`. Only the lines of `original` that must change do, so its comments and
/// layout stay; where that cannot be done, it is written afresh.
std::string rewrite_toml(const std::string& original, const Document& wanted);

}  // namespace sandproof::findings
