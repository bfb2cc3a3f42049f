#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

namespace common {

/// This process's place in one mounted cgroup hierarchy.
struct OwnCgroup {
  /// For cgroup v1, as /proc/self/cgroup lists them; empty for the v2 hierarchy.
  std::vector<std::string> controllers;
  std::filesystem::path mount_point;
  std::filesystem::path directory;

  [[nodiscard]] bool is_v2() const { return controllers.empty(); }
};

std::vector<OwnCgroup> own_cgroups();

/// The cgroup and all below it, deepest first.
std::vector<std::filesystem::path> cgroup_tree(const std::filesystem::path& directory);

/// Removes a cgroup with those below it, waiting up to `patience` for dying processes to leave.
/// Kills nothing. True if it is gone.
bool remove_cgroup_tree(const std::filesystem::path& directory, std::chrono::milliseconds patience);

}  // namespace common
