#pragma once

#include "harness/cli/commands.h"

namespace sandproof {

struct CompareOptions {
  std::vector<std::filesystem::path> results_files;
  /// To be run, with the settings of `run`.
  std::vector<std::string> backends;
  /// None, or one for each results file and then each backend.
  std::vector<std::string> labels;
  bool every_shipped_backend = false;
  bool without_costs = false;
  RunOptions run;
};

int compare_command(const CompareOptions& options);

}  // namespace sandproof
