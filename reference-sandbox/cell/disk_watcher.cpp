#include "reference-sandbox/cell/disk_watcher.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <thread>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/tree_walk.h"

namespace cell {
namespace {

constexpr int kTooManyBytes = 10;
constexpr int kTooManyFiles = 11;
constexpr std::chrono::milliseconds kShortestPause{25};
/// Measuring takes at most a fifth of one CPU.
constexpr int kPauseToWorkRatio = 4;

struct DiskUse {
  uint64_t bytes = 0;
  uint64_t files = 0;
  std::set<std::pair<dev_t, ino_t>> counted;

  void add(const struct stat& status) {
    ++files;
    if (S_ISDIR(status.st_mode) || status.st_nlink == 1 ||
        counted.emplace(status.st_dev, status.st_ino).second) {
      bytes += status.st_blocks * S_BLKSIZE;
    }
  }
};

/// A file that has been deleted keeps its blocks while it is open.
void add_deleted_files(DiskUse& use, pid_t pid, const std::set<dev_t>& devices) {
  // Unlike fd, fdinfo can be listed even if the process has made itself undumpable.
  const auto listing = try_open_exactly(AT_FDCWD, process_file(pid, "fdinfo"));
  const ProcessHandle process(pid);
  for (const auto& entry : list_directory(listing.get()).value_or(std::vector<DirectoryEntry>{})) {
    struct stat status{};
    if (::stat(process_file(pid, "fd/" + entry.name).c_str(), &status) != 0) {
      const common::UniqueFd copy(
          static_cast<int>(::syscall(SYS_pidfd_getfd, process.fd(), std::stoi(entry.name), 0)));
      ::fstat(copy.get(), &status);
    }
    if (S_ISREG(status.st_mode) && status.st_nlink == 0 && devices.contains(status.st_dev) &&
        !use.counted.contains({status.st_dev, status.st_ino})) {
      use.add(status);
    }
  }
}

class DiskMeter {
 public:
  DiskMeter(const Plan& plan, pid_t init, const std::map<std::string, int>& views) : init_(init) {
    for (const Mount& mount : plan.mounts) {
      if (mount.kind == Mount::Kind::Host && mount.writable &&
          !in_writable_host_directory(plan, mount.path)) {
        tops_.emplace_back(mount.source, mount.layered ? open_exactly(views.at(mount.path), ".")
                                                       : open_exactly(AT_FDCWD, mount.source));
      }
    }
  }

  /// Throws if the workload may be hiding files in a directory that cannot be measured.
  DiskUse measure() {
    DiskUse use;
    std::set<dev_t> devices;
    for (const auto& top : tops_) {
      const auto status = status_of(top.second.get());
      devices.insert(status.st_dev);
      if (!S_ISDIR(status.st_mode)) {
        use.add(status);
        continue;
      }
      walk_tree(top.second.get(),
                {[&](const TreeEntry& entry) {
                   use.add(entry.status);
                   devices.insert(entry.status.st_dev);
                   return is_out_of_reach(entry) ? WalkStep::SkipContents : WalkStep::Continue;
                 },
                 [&](const std::string& path) {
                   throw common::Error(
                       "cannot measure " + common::shorten(child_of(top.first, path), 200),
                       "It is closed, or more than 256 levels deep.");
                 }});
    }
    for (const pid_t pid : descendants_of(init_)) {
      add_deleted_files(use, pid, devices);
    }
    return use;
  }

 private:
  /// Someone else's closed directory, such as lost+found.
  static bool is_out_of_reach(const TreeEntry& entry) {
    return S_ISDIR(entry.status.st_mode) && entry.status.st_uid != ::geteuid() &&
           ::faccessat(entry.parent, entry.name.c_str(), X_OK, AT_EACCESS) != 0;
  }

  pid_t init_;
  std::vector<std::pair<std::string, common::UniqueFd>> tops_;
};

/// What was there at the start may stay, even if it is above the quota.
uint64_t allowance(std::optional<uint64_t> quota, uint64_t at_start) {
  return quota ? std::max(*quota, at_start) : UINT64_MAX;
}

[[noreturn]] void watch_disk(const Plan& plan, pid_t init, const std::map<std::string, int>& views,
                             int user_namespace, int ready) try {
  if (user_namespace >= 0) {
    // There it can enter the directories that the workload closes.
    common::check(::setns(user_namespace, CLONE_NEWUSER), "enter the cell's user namespace");
  }
  std::vector<int> kept{ready};
  for (const auto& [path, view] : views) {
    kept.push_back(view);
  }
  close_all_except(kept, 3);
  common::check(::prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the disk watcher to the launcher");
  DiskMeter meter(plan, init, views);
  const DiskUse start = meter.measure();
  const Quota& quota = plan.host_quota;
  const uint64_t bytes = allowance(quota.bytes, start.bytes);
  const uint64_t files = allowance(quota.files, start.files);
  if (::write(ready, "+", 1) != 1) {
    ::_exit(kOwnFailure);  // The launcher died before the tie was made.
  }
  while (true) {
    const auto began = std::chrono::steady_clock::now();
    const DiskUse use = meter.measure();
    if (use.bytes > bytes || use.files > files) {
      ::_exit(use.files > files ? kTooManyFiles : kTooManyBytes);
    }
    std::this_thread::sleep_for(std::max<std::chrono::nanoseconds>(
        kShortestPause, (std::chrono::steady_clock::now() - began) * kPauseToWorkRatio));
  }
} catch (const std::exception& error) {
  std::fputs(common::describe("sandcell", error).c_str(), stderr);
  ::_exit(kOwnFailure);
}

}  // namespace

DiskWatcher::DiskWatcher(const Plan& plan, pid_t init, const std::map<std::string, int>& views,
                         int user_namespace) {
  if (!plan.host_quota.bytes && !plan.host_quota.files) {
    return;
  }
  common::Pipe ready;
  process_ = common::Child(common::check(::fork(), "start the disk watcher"));
  if (process_.pid() == 0) {
    watch_disk(plan, init, views, user_namespace, ready.writer.get());
  }
  ready.writer.reset();
  if (common::read_up_to(ready.reader.get(), 1).empty()) {
    throw common::Error("cannot enforce the limits disk and files, so the command was not run");
  }
}

std::optional<Limit> DiskWatcher::breach() {
  const auto code = process_.try_reap();
  if (code && code != kTooManyBytes && code != kTooManyFiles) {
    throw common::Error("the cell was ended, since its use of the disk cannot be measured");
  }
  return code ? std::optional(code == kTooManyBytes ? Limit::Disk : Limit::Files) : std::nullopt;
}

}  // namespace cell
