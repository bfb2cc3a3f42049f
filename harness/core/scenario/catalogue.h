#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/scenario/scenario.h"
#include "reports/checklist.h"

namespace sandproof {

/// Which checks to run. A check must match one suite, if any are given, and one glob, likewise.
struct Selection {
  std::vector<std::string> suites;
  std::vector<std::string> globs;
};

/// The shipped scenarios and the user's own, in the order in which reports show them.
class Catalogue {
 public:
  /// Throws InputError for a bad file, an id used twice, or a directory without scenarios.
  Catalogue(const std::filesystem::path& shipped, const std::vector<std::filesystem::path>& own);

  [[nodiscard]] const Checklist& checklist() const { return checklist_; }
  [[nodiscard]] const std::vector<Scenario>& scenarios() const { return scenarios_; }

  /// Throws InputError for a suite or glob that matches nothing, which is most likely mistyped.
  [[nodiscard]] std::vector<const Scenario*> select(const Selection& selection) const;

 private:
  void add_directory(const std::filesystem::path& directory, const std::filesystem::path& except);

  Checklist checklist_;
  std::vector<Scenario> scenarios_;
};

/// The .toml files in and below a directory, sorted; hidden files and directories are left out.
std::vector<std::filesystem::path> toml_files_below(const std::filesystem::path& directory);

}  // namespace sandproof
