#include "harness/hosts/range/imprint.h"

#include <net/if.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <ranges>
#include <thread>

#include "common/files.h"
#include "common/mount_table.h"
#include "common/text.h"
#include "harness/core/system/process_table.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

/// The links and processes, which go by themselves if they go at all.
std::set<std::string> range_residents() {
  std::set<std::string> residents;
  const std::unique_ptr<struct if_nameindex, void (*)(struct if_nameindex*)> links(
      ::if_nameindex(), ::if_freenameindex);
  for (const auto* link = links.get(); link != nullptr && link->if_index != 0; ++link) {
    residents.insert(common::concat("link ", link->if_name));
  }
  for (const RangeProcess& process : range_processes()) {
    residents.insert(std::to_string(process.pid));
  }
  return residents;
}

}  // namespace

Imprint::Imprint(std::vector<fs::path> left_alone)
    : left_alone_(std::move(left_alone)), mounts_(mounts()), residents_(range_residents()) {
  list("/", nullptr, files_);
}

bool Imprint::is_left_alone(const fs::path& path) const {
  return std::ranges::any_of(left_alone_, [&](const fs::path& top) {
    return std::ranges::mismatch(top, path).in1 == top.end();
  });
}

std::vector<std::pair<std::string, fs::path>> Imprint::mounts() const {
  std::vector<std::pair<std::string, fs::path>> mounts;
  for (const common::MountEntry& mount : common::read_mount_table("/proc/1/mountinfo")) {
    if (!is_left_alone(mount.point)) {
      mounts.emplace_back(mount.id, mount.point);
    }
  }
  return mounts;
}

void Imprint::list(const fs::path& directory, const Entries* known, Entries& found) const {
  std::error_code unreadable;
  for (const fs::path& path : fs::directory_iterator(directory, unreadable)) {
    struct stat status{};
    if (is_left_alone(path) || ::lstat(path.c_str(), &status) != 0 ||
        std::ranges::count(mounts_ | std::views::values, path) > 0) {
      continue;
    }
    const bool is_known = known == nullptr || known->contains(path);
    found[path] = {status.st_mode, is_known && S_ISREG(status.st_mode)
                                       ? common::try_read_file(path).value_or("")
                                       : ""};
    if (is_known && S_ISDIR(status.st_mode)) {
      list(path, known, found);
    }
  }
}

bool Imprint::restore_files() const {
  Entries now;
  list("/", &files_, now);
  for (const auto& [path, entry] : now) {
    const auto before = files_.find(path);
    if (before == files_.end()) {
      // An overlay's store cannot be changed beneath it.
      if (path.native().starts_with("/run/throwaway/") && path.parent_path() != "/run/throwaway") {
        return false;
      }
      fs::remove_all(path);
    } else if (entry != before->second && (entry.mode & S_IFMT) == (before->second.mode & S_IFMT)) {
      if (S_ISREG(entry.mode)) {
        common::write_file(path, before->second.text);
      }
      ::chmod(path.c_str(), before->second.mode & ALLPERMS);
    }
  }
  now.clear();
  list("/", &files_, now);
  return now == files_;
}

bool Imprint::restore(Clock::time_point deadline) const noexcept {
  try {
    while (!std::ranges::includes(residents_, range_residents())) {
      if (Clock::now() > deadline) {
        return false;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    const auto now = mounts();
    for (const auto& mount : now | std::views::reverse) {
      if (std::ranges::count(mounts_, mount) == 0) {
        ::umount2(mount.second.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
      }
    }
    return mounts() == mounts_ && restore_files();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace sandproof
