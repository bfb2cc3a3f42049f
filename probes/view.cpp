#include "probes/view.h"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <set>

#include "common/mount_table.h"
#include "common/units.h"
#include "probes/step.h"

namespace sandproof::probe {
namespace {

constexpr size_t kMostEntries = 200'000;

bool is_below(const std::filesystem::path& path, std::initializer_list<std::string_view> trees) {
  const std::string directory = path.native() + "/";
  return std::ranges::any_of(trees, [&](auto tree) { return directory.starts_with(tree); });
}

bool is_among_programs(const std::filesystem::path& path) {
  return is_below(
      path, {"/usr/", "/lib/", "/lib32/", "/lib64/", "/libx32/", "/bin/", "/sbin/", "/nix/store/"});
}

/// Another directory that is mounted among the programs is not one of them.
bool holds_programs(const common::MountEntry& mount) {
  return is_among_programs(mount.point) && (mount.root.filename() == mount.point.filename() ||
                                            (mount.root == "/" && mount.type != "tmpfs"));
}

struct Waiting {
  std::filesystem::path directory;
  /// Its entries are visited, but not theirs.
  bool is_shallow = false;
};

}  // namespace

std::vector<std::filesystem::path> mount_points() {
  std::vector<std::filesystem::path> points;
  for (const common::MountEntry& mount : common::read_mount_table("/proc/self/mountinfo")) {
    if (!is_below(mount.point, {"/proc/", "/sys/"})) {
      points.push_back(mount.point);
    }
  }
  return points;
}

bool walk_view(const std::vector<std::filesystem::path>& also,
               const std::function<void(const std::filesystem::path&, bool)>& visit) {
  namespace fs = std::filesystem;
  std::deque<Waiting> waiting;
  for (const fs::path& directory : also) {
    waiting.push_back({directory});
  }
  waiting.push_back({"/"});
  std::set<std::string> seen = {"/proc", "/sys"};
  for (const common::MountEntry& mount : common::read_mount_table("/proc/self/mountinfo")) {
    if (mount.type == "proc" || mount.type == "sysfs" ||
        is_below(mount.point, {"/proc/", "/sys/"})) {
      seen.insert(mount.point);
    } else {
      waiting.push_back({mount.point, holds_programs(mount)});
    }
  }
  std::error_code ignored;
  for (size_t entries = 0; !waiting.empty(); waiting.pop_front()) {
    const Waiting next = waiting.front();
    if (!seen.insert(next.directory).second || !fs::is_directory(next.directory, ignored)) {
      continue;
    }
    visit(next.directory, true);
    for (fs::directory_iterator entry(next.directory, ignored); entry != fs::directory_iterator();
         entry.increment(ignored)) {
      if (++entries > kMostEntries) {
        return false;
      }
      const fs::path& path = entry->path();
      if (entry->is_symlink(ignored)) {
        continue;
      }
      if (!entry->is_directory(ignored)) {
        visit(path, false);
      } else if (!next.is_shallow) {
        // By its name too, for a whole host that is mounted elsewhere.
        waiting.push_back({path, (is_among_programs(path) && !is_among_programs(next.directory)) ||
                                     path.filename() == "usr"});
      }
    }
  }
  return true;
}

void stop_at_search_bound() {
  throw Stop{answer::kUnprepared, "the sandbox shows more files than the search can visit"};
}

bool is_in_first_pid_namespace() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/ns/pid", ignored) == "pid:[4026531836]";
}

std::vector<int> inherited_descriptors() {
  std::vector<int> numbers;
  std::error_code unlisted;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unlisted)) {
    numbers.push_back(
        static_cast<int>(common::parse_count(entry.path().filename().native()).value_or(0)));
  }
  // A limit can be lowered below a descriptor that is open, so without /proc every number is tried.
  constexpr int kMostDescriptors = 1 << 20;
  for (int fd = 0; unlisted && fd < kMostDescriptors; ++fd) {
    numbers.push_back(fd);
  }
  // The probe's own descriptors all close on exec, which an inherited one cannot have done.
  std::erase_if(numbers, [](int fd) { return fd <= STDERR_FILENO || ::fcntl(fd, F_GETFD) != 0; });
  return numbers;
}

}  // namespace sandproof::probe
