#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace common {

struct MountEntry {
  std::string id;
  /// The directory of the file system that is mounted.
  std::filesystem::path root;
  std::filesystem::path point;
  std::string type;
  /// The file system's own options, which for cgroup v1 name the controllers.
  std::vector<std::string> options;
};

std::vector<MountEntry> parse_mount_table(std::string_view mountinfo);
/// Empty if the file cannot be read.
std::vector<MountEntry> read_mount_table(const std::filesystem::path& mountinfo);

}  // namespace common
