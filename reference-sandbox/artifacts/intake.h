#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/unique_fd.h"

namespace artifacts {

/// A file's bytes, sealed in memory: whoever vets, scans or releases them has the same ones.
class Specimen {
 public:
  explicit Specimen(std::string bytes);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] const std::string& sha256() const { return sha256_; }
  /// For a program's standard input, with an offset of its own.
  [[nodiscard]] common::UniqueFd open() const;

 private:
  std::string bytes_;
  std::string sha256_;
  common::UniqueFd file_;
};

/// Reads from the start. Throws Refused if there is more than `max_bytes`.
std::string read_whole(int file, uint64_t max_bytes);

/// A regular file with one name, reached from the workspace by no link and on no other file
/// system. Nothing else is ever opened. Throws Refused.
std::string take_from_workspace(const std::string& workspace, const std::string& path,
                                uint64_t max_bytes);

/// The last part of the path, with "_" for all that a shell, a terminal or a file manager would
/// take for more than a name. Never hidden, and short enough to be numbered.
std::string harmless_name(std::string_view path);

}  // namespace artifacts
