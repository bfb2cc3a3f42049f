#include "harness/range/cgroups.h"

#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRunCgroupPrefix = "sandproof-run-";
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

void remove_abandoned_runs(const fs::path& parent) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parent, ignored)) {
    if (entry.path().filename().native().starts_with(kRunCgroupPrefix)) {
      if (const auto lock = try_lock(entry.path(), LOCK_EX | LOCK_NB)) {
        common::remove_cgroup_tree(entry.path(), std::chrono::milliseconds(200));
      }
    }
  }
}

}  // namespace

OwnedCgroup::OwnedCgroup(const common::OwnCgroup& parent, const std::string& name)
    : place_{parent.controllers, parent.mount_point, parent.directory / name} {
  common::check(::mkdir(place_.directory.c_str(), 0755), "make " + place_.directory.native());
}

OwnedCgroup::OwnedCgroup(OwnedCgroup&& other) noexcept : place_(std::exchange(other.place_, {})) {}

OwnedCgroup::~OwnedCgroup() {
  if (!place_.directory.empty()) {
    common::remove_cgroup_tree(place_.directory, std::chrono::seconds(5));
  }
}

RunCgroups::RunCgroups() {
  for (const common::OwnCgroup& own : common::own_cgroups()) {
    const auto offered = own.is_v2() ? limiting_controllers_in(own.directory / "cgroup.controllers")
                                     : limiting_controllers(own.controllers);
    const bool accounts_or_freezes = std::ranges::count(own.controllers, "cpuacct") > 0 ||
                                     std::ranges::count(own.controllers, "freezer") > 0;
    if ((!offered.empty() || accounts_or_freezes) && ::access(own.directory.c_str(), W_OK) == 0) {
      claim(own);
    }
  }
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

std::vector<OwnedCgroup> RunCgroups::make_for_range(Seal /*seal*/) {
  const std::string name = "range-" + std::to_string(++ranges_);
  std::vector<OwnedCgroup> cgroups;
  for (const OwnedCgroup& root : roots_) {
    const auto& made = cgroups.emplace_back(root.place(), name);
    try_write(made.place().directory / "pids.max", kMostProcessesInRange);
  }
  return cgroups;
}

void join_cgroups(const std::vector<OwnedCgroup>& cgroups) {
  for (const OwnedCgroup& cgroup : cgroups) {
    // Moving one's only thread spares the kernel a slow global lock.
    common::write_file(
        cgroup.place().directory / (cgroup.place().is_v2() ? "cgroup.procs" : "tasks"), "0");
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
      fs::create_directory(point / "launcher");
      common::write_file(point / "launcher/cgroup.procs", "0");
      switch_controllers(point, "+");
    }
  }
}

}  // namespace sandproof
