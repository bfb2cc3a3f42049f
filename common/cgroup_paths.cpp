#include "common/cgroup_paths.h"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "common/files.h"
#include "common/mount_table.h"
#include "common/text.h"

namespace common {

std::vector<OwnCgroup> own_cgroups() {
  std::vector<MountEntry> mounts = read_mount_table("/proc/self/mountinfo");
  // Last first, since a later mount may cover an earlier one.
  std::ranges::reverse(mounts);
  std::vector<OwnCgroup> cgroups;
  for (const std::string& line : split(try_read_file("/proc/self/cgroup").value_or(""), '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    const auto controllers = split(line.substr(first + 1, second - first - 1), ',');
    const std::filesystem::path own = line.substr(second + 1);
    for (const MountEntry& mount : mounts) {
      const bool same_hierarchy =
          controllers.empty()
              ? mount.type == "cgroup2"
              : mount.type == "cgroup" && std::ranges::count(mount.options, controllers[0]) > 0;
      const std::filesystem::path below = own.lexically_relative(mount.root);
      if (same_hierarchy && !below.empty() && *below.begin() != "..") {
        cgroups.push_back(
            {controllers, mount.point, below == "." ? mount.point : mount.point / below});
        break;
      }
    }
  }
  return cgroups;
}

std::vector<std::filesystem::path> cgroup_tree(const std::filesystem::path& directory) {
  std::vector<std::filesystem::path> tree{directory};
  std::error_code ignored;
  for (size_t next = 0; next < tree.size(); ++next) {
    for (std::filesystem::directory_iterator entry(tree[next], ignored);
         entry != std::filesystem::directory_iterator(); entry.increment(ignored)) {
      if (entry->is_directory(ignored)) {
        tree.push_back(entry->path());
      }
    }
  }
  std::ranges::reverse(tree);
  return tree;
}

bool remove_cgroup_tree(const std::filesystem::path& directory,
                        std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const auto removed = [&] { return ::rmdir(directory.c_str()) == 0 || errno == ENOENT; };
  while (!removed()) {
    for (const std::filesystem::path& cgroup : cgroup_tree(directory)) {
      ::rmdir(cgroup.c_str());
    }
    if (removed()) {
      break;
    }
    if (std::chrono::steady_clock::now() >= deadline) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace common
