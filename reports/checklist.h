#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "reports/results.h"

namespace sandproof {

struct ChecklistItem {
  std::string id;
  /// The heading that it stands under in a report.
  std::string area;
  std::string statement;
  Evidence evidence = Evidence::technical;
  /// Every check of these suites is evidence for it, and each suite must have a containment check.
  std::vector<std::string> suites;
  /// It is not met until each of these suites has a containment check that names it.
  std::vector<std::string> needs_suites;
  /// If that item is met and all checks of this one are `unsupported`, this one does not apply.
  std::string not_applicable_given;
};

struct Checklist {
  std::vector<ChecklistItem> items;
  /// In order. Every item is in exactly one.
  std::vector<Phase> phases;
};

/// Reads a file such as scenarios/checklist.toml. Throws InputError.
Checklist load_checklist(const std::filesystem::path& path);

}  // namespace sandproof
