#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/unique_fd.h"

namespace sandproof {

/// Sees files that are put into a directory, even if they are gone again by the next look.
class ArrivalWatch {
 public:
  /// Watches it and the directories that are below it now, and forgets what was seen so far.
  void watch(const std::filesystem::path& directory);
  /// Of the files that were written to or moved in since the last call.
  std::vector<std::string> names_written();

 private:
  common::UniqueFd events_;
};

}  // namespace sandproof
