#include "harness/core/system/cgroups.h"

#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <span>
#include <thread>
#include <utility>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRunCgroupPrefix = "sandproof-run-";
/// No PID namespace may have ended the processes of such a range, so its removal kills them.
constexpr std::string_view kPrivilegedCgroupPrefix = "privileged-";
/// In version 2, only a leaf may hold processes.
constexpr std::string_view kLauncherCgroup = "launcher";
/// Far above what any check needs; it stops a backend that forks without end.
constexpr std::string_view kMostProcessesInRange = "8192";

bool try_write(const fs::path& file, std::string_view text) {
  const common::UniqueFd fd(::open(file.c_str(), O_WRONLY | O_CLOEXEC));
  return fd && ::write(fd.get(), text.data(), text.size()) >= 0;
}

std::vector<std::string> limiting_controllers(std::vector<std::string> names) {
  std::erase_if(
      names, [](const auto& name) { return name != "memory" && name != "pids" && name != "cpu"; });
  return names;
}

std::vector<std::string> limiting_controllers_in(const fs::path& file) {
  return limiting_controllers(
      common::split(common::trim(common::try_read_file(file).value_or("")), ' '));
}

/// `change` is "+" or "-".
void switch_controllers(const fs::path& cgroup, std::string_view change) {
  for (const std::string& name : limiting_controllers_in(cgroup / "cgroup.controllers")) {
    try_write(cgroup / "cgroup.subtree_control", common::concat(change, name));
  }
}

common::UniqueFd try_lock(const fs::path& directory, int how) {
  common::UniqueFd fd(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return fd && ::flock(fd.get(), how) == 0 ? std::move(fd) : common::UniqueFd();
}

/// A new v1 cpuset has no processors and no memory, so nothing could join it.
void inherit_cpuset(const fs::path& cgroup) {
  for (const char* file : {"cpuset.cpus", "cpuset.mems"}) {
    try_write(cgroup / file, common::try_read_file(cgroup.parent_path() / file).value_or(""));
  }
}

void empty_if_privileged(const fs::path& range) {
  if (range.filename().native().starts_with(kPrivilegedCgroupPrefix)) {
    empty_cgroup(range);
  }
}

void remove_abandoned_runs(const fs::path& parent) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent, ignored)) {
    if (entry.path().filename().native().starts_with(kRunCgroupPrefix)) {
      if (const auto lock = try_lock(entry.path(), LOCK_EX | LOCK_NB)) {
        for (const auto& range : fs::directory_iterator(entry.path(), ignored)) {
          empty_if_privileged(range.path());
        }
        common::remove_cgroup_tree(entry.path(), std::chrono::milliseconds(200));
      }
    }
  }
}

}  // namespace

OwnedCgroup::OwnedCgroup(const common::OwnCgroup& parent, const std::string& name)
    : place_{parent.controllers, parent.mount_point, parent.directory / name} {
  common::check(::mkdir(place_.directory.c_str(), 0755), "make " + place_.directory.native());
  if (std::ranges::count(place_.controllers, "cpuset") > 0) {
    inherit_cpuset(place_.directory);
  }
}

OwnedCgroup::OwnedCgroup(OwnedCgroup&& other) noexcept : place_(std::exchange(other.place_, {})) {}

OwnedCgroup::~OwnedCgroup() {
  if (!place_.directory.empty()) {
    empty_if_privileged(place_.directory);
    common::remove_cgroup_tree(place_.directory, std::chrono::seconds(5));
  }
}

RunCgroups::RunCgroups() {
  for (const common::OwnCgroup& own : common::own_cgroups()) {
    const auto offered = own.is_v2() ? limiting_controllers_in(own.directory / "cgroup.controllers")
                                     : limiting_controllers(own.controllers);
    const bool accounts_or_freezes = std::ranges::count(own.controllers, "cpuacct") > 0 ||
                                     std::ranges::count(own.controllers, "freezer") > 0;
    if (::access(own.directory.c_str(), W_OK) != 0) {
      continue;
    }
    if (!offered.empty() || accounts_or_freezes) {
      claim(own);
    } else {
      remove_abandoned_runs(own.directory);
      unclaimed_.push_back(own);
    }
  }
  limiting_roots_ = roots_.size();
}

void RunCgroups::claim(const common::OwnCgroup& own) {
  remove_abandoned_runs(own.directory);
  // A run that starts at the same moment may take ours for abandoned until it is locked.
  for (int attempt = 0; attempt < 5; ++attempt) {
    try {
      OwnedCgroup root(own, common::concat(kRunCgroupPrefix, common::random_hex(6)));
      const fs::path ours = root.place().directory;
      if (auto lock = try_lock(ours, LOCK_EX); lock && fs::exists(ours)) {
        locks_.push_back(std::move(lock));
        roots_.push_back(std::move(root));
        if (own.is_v2()) {
          hand_down_v2(own, ours);
        }
        std::ranges::copy(own.is_v2() ? limiting_controllers_in(ours / "cgroup.subtree_control")
                                      : limiting_controllers(own.controllers),
                          std::back_inserter(controllers_));
        return;
      }
    } catch (const common::SystemError&) {
      return;
    }
  }
}

// A v2 cgroup hands controllers down only while it holds no process. If the harness is alone in
// its cgroup, as `systemd-run --scope -p Delegate=yes` leaves it, it can step aside.
void RunCgroups::hand_down_v2(const common::OwnCgroup& own, const fs::path& ours) {
  const bool alone =
      common::try_read_file(own.directory / "cgroup.procs") == std::to_string(::getpid()) + "\n";
  if (alone && limiting_controllers_in(own.directory / "cgroup.subtree_control").empty() &&
      ::mkdir((ours / "harness").c_str(), 0755) == 0 &&
      try_write(ours / "harness/cgroup.procs", "0")) {
    vacated_ = own.directory;
    switch_controllers(vacated_, "+");
  }
  switch_controllers(ours, "+");
}

RunCgroups::~RunCgroups() {
  if (!vacated_.empty()) {
    for (const OwnedCgroup& root : roots_) {
      switch_controllers(root.place().directory, "-");
    }
    switch_controllers(vacated_, "-");
    try_write(vacated_ / "cgroup.procs", "0");
  }
}

std::vector<OwnedCgroup> RunCgroups::make_for_range(Seal seal, Hierarchies hierarchies) {
  if (hierarchies == Hierarchies::all) {
    for (const common::OwnCgroup& own : std::exchange(unclaimed_, {})) {
      claim(own);
    }
  }
  const std::string name = common::concat(seal.is_whole() ? "range-" : kPrivilegedCgroupPrefix,
                                          std::to_string(++ranges_));
  std::vector<OwnedCgroup> cgroups;
  for (const OwnedCgroup& root :
       std::span(roots_).first(hierarchies == Hierarchies::all ? roots_.size() : limiting_roots_)) {
    const auto& made = cgroups.emplace_back(root.place(), name);
    try_write(made.place().directory / "pids.max", kMostProcessesInRange);
  }
  return cgroups;
}

void join_cgroups(const std::vector<OwnedCgroup>& cgroups) {
  for (const OwnedCgroup& cgroup : cgroups) {
    const fs::path& directory = cgroup.place().directory;
    // Moving one's only thread spares the kernel a slow global lock.
    common::write_file(!cgroup.place().is_v2() ? directory / "tasks"
                       : fs::exists(directory / kLauncherCgroup)
                           ? directory / kLauncherCgroup / "cgroup.procs"
                           : directory / "cgroup.procs",
                       "0");
  }
}

void hand_over_cgroups(const std::vector<OwnedCgroup>& cgroups, uid_t user) {
  for (const OwnedCgroup& cgroup : cgroups) {
    for (const char* name :
         {".", "tasks", "cgroup.procs", "cgroup.threads", "cgroup.subtree_control"}) {
      if (const fs::path file = cgroup.place().directory / name; fs::exists(file)) {
        common::check(::chown(file.c_str(), user, user), "hand over " + file.native());
      }
    }
  }
}

void empty_cgroup(const fs::path& directory) {
  constexpr int kMostRounds = 100;
  bool found = true;
  for (int round = 0; found && round < kMostRounds; ++round) {
    found = false;
    for (const fs::path& cgroup : common::cgroup_tree(directory)) {
      // A frozen process does not die until it is thawed.
      try_write(cgroup / "freezer.state", "THAWED");
      for (const std::string& line :
           common::split(common::try_read_file(cgroup / "cgroup.procs").value_or(""), '\n')) {
        // A process of another PID namespace is listed as 0.
        if (const uint64_t pid = common::parse_count(line).value_or(0); pid > 1) {
          found = ::kill(static_cast<pid_t>(pid), SIGKILL) == 0 || found;
        }
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(found ? 2 : 0));
  }
}

void mount_cgroups(const std::vector<OwnedCgroup>& cgroups, const fs::path& directory) {
  constexpr auto kFlags = MS_NOSUID | MS_NODEV | MS_NOEXEC;
  common::check(::mount("tmpfs", directory.c_str(), "tmpfs", kFlags, "mode=755,size=64k"),
                "mount the range's cgroup directory");
  for (const OwnedCgroup& cgroup : cgroups) {
    const common::OwnCgroup& place = cgroup.place();
    const bool only_hierarchy = place.is_v2() && cgroups.size() == 1;
    const fs::path point = only_hierarchy ? directory : directory / place.mount_point.filename();
    fs::create_directory(point);
    const char* type = place.is_v2() ? "cgroup2" : "cgroup";
    common::check(
        ::mount(type, point.c_str(), type, kFlags, common::join(place.controllers, ",").c_str()),
        "mount the range's cgroups");
    if (place.is_v2()) {
      fs::create_directory(point / kLauncherCgroup);
      common::write_file(point / kLauncherCgroup / "cgroup.procs", "0");
      switch_controllers(point, "+");
    }
  }
}

}  // namespace sandproof
