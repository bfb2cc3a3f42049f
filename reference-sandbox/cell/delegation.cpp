#include "reference-sandbox/cell/delegation.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/cgroups.h"

namespace cell {
namespace {

constexpr const char* kLauncherLeaf = "/sandcell-launcher";

std::string read_control(const std::string& file) {
  return std::string(common::trim(common::try_read_file(file).value_or("")));
}

bool holds_only_this_process(const std::string& cgroup) {
  return read_control(cgroup + "/cgroup.procs") == std::to_string(::getpid());
}

/// The system's systemd marks a unit that has Delegate=yes. A user's does not; there the sign is a
/// scope that is offered the cpu controller, which is off by default.
bool looks_delegated(const std::string& cgroup) {
  for (const char* mark : {"user.delegate", "trusted.delegate"}) {
    char value = 0;
    if (::getxattr(cgroup.c_str(), mark, &value, 1) == 1 && value == '1') {
      return true;
    }
  }
  const auto offered = common::split(read_control(cgroup + "/cgroup.controllers"), ' ');
  return cgroup.ends_with(".scope") && std::ranges::count(offered, "cpu") > 0;
}

/// `change` is "+" or "-". A controller that is not on offer shows later, as a refused limit.
void switch_limiting_controllers(const std::string& cgroup, std::string_view change) {
  for (const char* name : {"cpu", "memory", "pids"}) {
    try_set_control(cgroup + "/cgroup.subtree_control", common::concat(change, name));
  }
}

}  // namespace

DelegatedCgroup::DelegatedCgroup() {
  const auto own = common::own_cgroups();
  const auto v2 = std::ranges::find_if(own, &common::OwnCgroup::is_v2);
  if (v2 == own.end()) {
    return;
  }
  const std::string cgroup = v2->directory;
  if (read_control(cgroup + "/cgroup.controllers").empty() || !holds_only_this_process(cgroup) ||
      !read_control(cgroup + "/cgroup.subtree_control").empty()) {
    return;
  }
  // A service manager still puts processes into a unit that it has not delegated.
  if (!looks_delegated(cgroup) && find_cgroup_parent(own, Limit::Memory)) {
    return;
  }
  const auto leaf = cgroup + kLauncherLeaf;
  if (::mkdir(leaf.c_str(), 0755) != 0) {
    return;
  }
  if (!try_set_control(leaf + "/cgroup.procs", "0")) {
    ::rmdir(leaf.c_str());
    return;
  }
  vacated_ = cgroup;
  switch_limiting_controllers(vacated_, "+");
}

DelegatedCgroup::~DelegatedCgroup() {
  const auto leaf = vacated_ + kLauncherLeaf;
  // Switching controllers off would lift the limits of any cell that is still there.
  if (vacated_.empty() || !holds_only_this_process(leaf) ||
      common::cgroup_tree(vacated_).size() > 2) {
    return;
  }
  switch_limiting_controllers(vacated_, "-");
  try_set_control(vacated_ + "/cgroup.procs", "0");
  ::rmdir(leaf.c_str());
}

}  // namespace cell
