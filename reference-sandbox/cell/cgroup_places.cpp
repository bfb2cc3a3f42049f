// Where cgroups can be made, and what to do if they cannot.

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/cgroups.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

std::string controller_of(Limit limit) {
  return limit == Limit::Memory      ? "memory"
         : limit == Limit::Processes ? "pids"
         : limit == Limit::Cpus      ? "cpu"
                                     : "cpuacct";
}

bool may_write(const std::string& path) { return ::access(path.c_str(), W_OK) == 0; }

bool hands_down(const std::string& cgroup, Limit limit) {
  const auto text = common::try_read_file(cgroup + "/cgroup.subtree_control").value_or("");
  // Every v2 cgroup counts CPU time.
  return limit == Limit::CpuTime ||
         std::ranges::count(common::split(common::trim(text), ' '), controller_of(limit)) > 0;
}

const common::OwnCgroup* find_v1(const std::vector<common::OwnCgroup>& own, Limit limit) {
  const auto found = std::ranges::find_if(own, [&](const common::OwnCgroup& each) {
    return std::ranges::count(each.controllers, controller_of(limit)) > 0;
  });
  return found == own.end() ? nullptr : &*found;
}

/// The kernel exempts the host's root from RLIMIT_NPROC, under whatever id it appears here.
bool workload_would_be_host_root() {
  struct stat proc{};
  return ::geteuid() != 0 && ::stat("/proc/sys", &proc) == 0 && proc.st_uid == ::geteuid();
}

std::string delegation_command(const std::vector<common::OwnCgroup>& own, Limit limit) {
  const auto* v1 = find_v1(own, limit);
  if (v1 == nullptr) {
    return common::concat(
        "Start sandcell in a delegated cgroup: systemd-run ", ::geteuid() == 0 ? "" : "--user ",
        "--scope -p Delegate=yes sandcell ... (in a container, mount /sys/fs/cgroup writable).");
  }
  const auto uid = std::to_string(::geteuid());
  const auto path = common::shell_quote(child_of(v1->directory.native(), "user-" + uid));
  return common::concat("Delegate one and join it: sudo install -d -o ", uid, " ", path,
                        " && echo $$ | sudo tee ", path, "/cgroup.procs");
}

}  // namespace

bool uses_cgroup(Limit limit) {
  return limit == Limit::Memory || limit == Limit::Processes || limit == Limit::Cpus ||
         limit == Limit::CpuTime;
}

std::optional<CgroupPlace> find_cgroup_parent(const std::vector<common::OwnCgroup>& own,
                                              Limit limit) {
  if (const auto* v1 = find_v1(own, limit); v1 != nullptr && may_write(v1->directory)) {
    return CgroupPlace{v1->directory, false};
  }
  const auto v2 = std::ranges::find_if(own, &common::OwnCgroup::is_v2);
  if (v2 == own.end()) {
    return std::nullopt;
  }
  for (std::string path = v2->directory; path != "/" && is_within(path, v2->mount_point.native());
       path = parent_of(path)) {
    if (may_write(path) && may_write(path + "/cgroup.procs") && hands_down(path, limit)) {
      return CgroupPlace{path, true};
    }
  }
  return std::nullopt;
}

std::optional<common::Error> obstacle_to(const std::vector<common::OwnCgroup>& own, Limit limit) {
  if (!uses_cgroup(limit) || (limit == Limit::Processes && !workload_would_be_host_root()) ||
      find_cgroup_parent(own, limit)) {
    return std::nullopt;
  }
  const bool is_v2_time = limit == Limit::CpuTime && find_v1(own, limit) == nullptr;
  return common::Error(
      common::concat("cannot enforce the limit ", common::name_of(limit), ": no cgroup ",
                     is_v2_time ? "" : "with the " + controller_of(limit) + " controller ",
                     "is delegated to this user"),
      delegation_command(own, limit));
}

}  // namespace cell
