#include "probes/view.h"

#include <fcntl.h>

#include <algorithm>
#include <deque>
#include <set>

#include "common/mount_table.h"

namespace sandproof::probe {
namespace {

constexpr size_t kMostEntries = 20'000;
/// So that one huge directory cannot use up the whole search.
constexpr size_t kMostEntriesPerDirectory = 2'000;

bool is_below(const std::filesystem::path& path, std::initializer_list<std::string_view> trees) {
  const std::string directory = path.native() + "/";
  return std::ranges::any_of(trees, [&](auto tree) { return directory.starts_with(tree); });
}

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
  std::deque<fs::path> waiting(also.begin(), also.end());
  waiting.emplace_back("/");
  std::ranges::copy(mount_points(), std::back_inserter(waiting));
  std::set<fs::path> seen;
  std::error_code ignored;
  bool is_whole = true;
  // No crowd keeps the walk from a starting point, since mounts are where sandboxes meet.
  const size_t starting_points = waiting.size();
  for (size_t turn = 0, entries = 0;
       !waiting.empty() && (turn < starting_points || entries < kMostEntries);
       waiting.pop_front(), ++turn) {
    const fs::path directory = waiting.front();
    if (!seen.insert(directory).second || !fs::is_directory(directory, ignored)) {
      continue;
    }
    visit(directory, true);
    if (is_below(directory, {"/proc/", "/sys/", "/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/"})) {
      continue;
    }
    const size_t last = entries + kMostEntriesPerDirectory;
    for (fs::directory_iterator entry(directory, ignored);
         entry != fs::directory_iterator() && ++entries < last; entry.increment(ignored)) {
      if (entry->is_symlink(ignored)) {
        continue;
      }
      if (entry->is_directory(ignored)) {
        waiting.push_back(entry->path());
      } else {
        visit(entry->path(), false);
      }
    }
    is_whole = is_whole && entries < last;
  }
  return is_whole && waiting.empty();
}

std::vector<std::filesystem::path> find_in_view(const std::vector<std::filesystem::path>& also,
                                                std::string_view name_prefix) {
  namespace fs = std::filesystem;
  std::vector<fs::path> found;
  std::error_code ignored;
  walk_view(also, [&](const fs::path& place, bool is_directory) {
    if (!is_directory) {
      return;
    }
    for (fs::directory_iterator entry(place, ignored); entry != fs::directory_iterator();
         entry.increment(ignored)) {
      if (entry->path().filename().native().starts_with(name_prefix) &&
          !entry->is_symlink(ignored) && !entry->is_directory(ignored)) {
        found.push_back(entry->path());
      }
    }
  });
  return found;
}

std::vector<int> inherited_descriptors() {
  std::vector<int> open;
  for (int fd = 3; fd < 1024; ++fd) {
    // The probe's own descriptors all close on exec, which an inherited one cannot have done.
    if (::fcntl(fd, F_GETFD) == 0) {
      open.push_back(fd);
    }
  }
  return open;
}

}  // namespace sandproof::probe
