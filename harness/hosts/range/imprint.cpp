#include "harness/hosts/range/imprint.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>
#include <ranges>
#include <thread>

#include "common/files.h"
#include "common/mount_table.h"
#include "common/unique_fd.h"
#include "harness/core/system/process_table.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

std::set<unsigned> range_links() {
  std::set<unsigned> numbers;
  const std::unique_ptr<struct if_nameindex, void (*)(struct if_nameindex*)> links(
      ::if_nameindex(), ::if_freenameindex);
  for (const auto* link = links.get(); link != nullptr && link->if_index != 0; ++link) {
    numbers.insert(link->if_index);
  }
  return numbers;
}

// One to a decoy network would last as long as any connection that is still closing there.
void remove_link(unsigned number) {
  struct Removal {
    nlmsghdr header;
    ifinfomsg link;
  };
  const Removal request{{sizeof(Removal), RTM_DELLINK, NLM_F_REQUEST},
                        {.ifi_index = static_cast<int>(number)}};
  const common::UniqueFd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  ::send(socket.get(), &request, sizeof request, 0);
}

std::set<pid_t> range_process_ids() {
  std::set<pid_t> ids;
  for (const RangeProcess& process : range_processes()) {
    ids.insert(process.pid);
  }
  return ids;
}

}  // namespace

Imprint::Imprint(std::vector<fs::path> left_alone)
    : left_alone_(std::move(left_alone)),
      mounts_(mounts()),
      links_(range_links()),
      processes_(range_process_ids()) {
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
    while (!std::ranges::includes(processes_, range_process_ids())) {
      if (Clock::now() > deadline) {
        return false;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    for (const unsigned link : range_links()) {
      if (!links_.contains(link)) {
        remove_link(link);
      }
    }
    const auto now = mounts();
    for (const auto& mount : now | std::views::reverse) {
      if (std::ranges::count(mounts_, mount) == 0) {
        ::umount2(mount.second.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
      }
    }
    return range_links() == links_ && mounts() == mounts_ && restore_files();
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace sandproof
