#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/backend/backend.h"
#include "harness/core/scenario/catalogue.h"

namespace sandproof {

/// A sandbox with a known flaw, and the checks that must notice it.
struct WeakenedSandbox {
  std::string flaw;
  bool needs_root = false;
  Backend backend;
  /// The same sandbox without the flaw, on which those checks must not fail.
  Backend sound;
  std::vector<const Scenario*> catchers;
};

/// Reads the lists in `directory`, whose backend files are in its subdirectory "backends".
std::vector<WeakenedSandbox> load_weakened(const std::filesystem::path& directory,
                                           const Catalogue& catalogue);

}  // namespace sandproof
