#pragma once

#include <filesystem>

#include "common/random.h"

namespace testing {

/// A directory that lasts as long as the object. Its name has a space and an accent on purpose.
class TempDirectory {
 public:
  TempDirectory() { std::filesystem::create_directory(path_); }
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("sandproof tést " + common::random_hex(6));
};

}  // namespace testing
