#include "reference-sandbox/cell/cgroups.h"

#include <algorithm>
#include <cerrno>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/steps.h"

namespace cell {
namespace {

/// A new cgroup's period is 100 ms, so a thousandth of a CPU is this many microseconds of it.
constexpr uint64_t kQuotaOfAThousandth = 100;

void set_control(const std::string& file, uint64_t value) {
  if (!try_set_control(file, std::to_string(value))) {
    common::throw_errno("set " + file);
  }
}

/// The file's only number, or the one after `label` at the start of a line.
std::optional<uint64_t> read_counter(const std::string& file, std::string_view label = "") {
  for (const auto& line : common::split(common::try_read_file(file).value_or(""), '\n')) {
    if (line.starts_with(label)) {
      return common::parse_count(line.substr(label.size()));
    }
  }
  return std::nullopt;
}

void limit_memory(const CgroupPlace& cgroup, uint64_t bytes) {
  const auto prefix = cgroup.directory + "/memory.";
  set_control(prefix + (cgroup.is_v2 ? "max" : "limit_in_bytes"), bytes);
  if (cgroup.is_v2) {
    set_control(prefix + "oom.group", 1);
  } else {
    set_control(prefix + "oom_control", 0);  // Inherited, and would leave the workload hanging.
  }
  const bool swap_is_limited =
      cgroup.is_v2 ? try_set_control(prefix + "swap.max", "0")
                   : try_set_control(prefix + "memsw.limit_in_bytes", std::to_string(bytes));
  if (!swap_is_limited &&
      std::ranges::count(common::try_read_file("/proc/swaps").value_or(""), '\n') > 1) {
    throw common::Error("cannot enforce the limit memory: this kernel does not account for swap",
                        "Boot with swapaccount=1, or run: sudo swapoff -a");
  }
}

void apply_limit(const CgroupPlace& cgroup, Limit limit, uint64_t value) {
  if (limit == Limit::Memory) {
    limit_memory(cgroup, value);
  } else if (limit == Limit::Processes) {
    set_control(cgroup.directory + "/pids.max", value);
  } else if (limit == Limit::Cpus) {
    set_control(cgroup.directory + (cgroup.is_v2 ? "/cpu.max" : "/cpu.cfs_quota_us"),
                value * kQuotaOfAThousandth);
  }
}

/// In v2 the cell's cgroup can lie beside the launcher's, out of reach of a limit on that.
bool would_escape_a_limit(const std::vector<common::OwnCgroup>& own, const CgroupPlace& parent) {
  const auto v2 = std::ranges::find_if(own, &common::OwnCgroup::is_v2);
  for (std::string path = parent.is_v2 ? v2->directory.native() : parent.directory;
       path.size() > parent.directory.size(); path = parent_of(path)) {
    if (read_counter(path + "/memory.max") || read_counter(path + "/memory.high") ||
        !common::try_read_file(path + "/cpu.max").value_or("max").starts_with("max")) {
      return true;
    }
  }
  return false;
}

/// Counted for each user namespace, so for this cell alone. Init takes one.
void limit_processes_without_cgroup(Plan& plan) {
  plan.rlimits[RLIMIT_NPROC] = *plan.limits[Limit::Processes] + 1;
}

std::map<Limit, CgroupPlace> choose_parents(Plan& plan) {
  std::map<Limit, CgroupPlace> parents;
  std::optional<std::vector<common::OwnCgroup>> own;
  for (const Limit limit : kAllLimits) {
    if (!plan.limits[limit] || !uses_cgroup(limit)) {
      continue;
    }
    const bool is_best_effort = plan.best_effort.contains(limit);
    if (is_best_effort && limit == Limit::Processes) {
      limit_processes_without_cgroup(plan);
      continue;
    }
    if (!own) {
      own = common::own_cgroups();
    }
    const auto parent = find_cgroup_parent(*own, limit);
    if (parent && !(is_best_effort && would_escape_a_limit(*own, *parent))) {
      parents[limit] = *parent;
    } else if (is_best_effort) {
      continue;
    } else if (const auto obstacle = obstacle_to(*own, limit)) {
      throw common::Error(*obstacle);
    } else {
      limit_processes_without_cgroup(plan);
    }
  }
  // A process is in one v2 cgroup only. The highest parent has all that the lower ones have.
  for (auto& [limit, parent] : parents) {
    for (const auto& [other_limit, other] : parents) {
      if (parent.is_v2 && other.is_v2 && other.directory.size() < parent.directory.size()) {
        parent = other;
      }
    }
  }
  return parents;
}

}  // namespace

bool try_set_control(const std::string& file, std::string_view value) {
  const common::UniqueFd fd(::open(file.c_str(), O_WRONLY | O_CLOEXEC));
  return fd && ::write(fd.get(), value.data(), value.size()) >= 0;
}

void lift_cpu_share(const std::string& cgroup) {
  if (!try_set_control(cgroup + "/cpu.max", "max")) {
    try_set_control(cgroup + "/cpu.cfs_quota_us", "-1");
  }
}

CgroupUsage read_cgroup_usage(const std::vector<std::string>& cgroups) {
  const auto first_of = [&](const char* file, const char* label = "") {
    std::optional<uint64_t> value;
    for (size_t index = 0; index < cgroups.size() && !value; ++index) {
      value = read_counter(child_of(cgroups[index], file), label);
    }
    return value;
  };
  CgroupUsage usage{.peak_memory = first_of("memory.peak"),
                    .peak_processes = first_of("pids.peak")};
  if (!usage.peak_memory) {
    usage.peak_memory = first_of("memory.max_usage_in_bytes");
  }
  if (const auto microseconds = first_of("cpu.stat", "usage_usec ")) {
    usage.cpu_time = std::chrono::milliseconds(*microseconds / 1000);
  } else if (const auto nanoseconds = first_of("cpuacct.usage")) {
    usage.cpu_time = std::chrono::milliseconds(*nanoseconds / 1000000);
  }
  usage.ran_out_of_memory = first_of("memory.events", "oom_kill ").value_or(0) > 0 ||
                            first_of("memory.oom_control", "oom_kill ").value_or(0) > 0;
  return usage;
}

Cgroups::Cgroups(Plan& plan, const Record& record, Steps& steps) : made_(steps) {
  std::map<std::string, CgroupPlace> by_parent;
  for (const auto& [limit, parent] : choose_parents(plan)) {
    try {
      if (!by_parent.contains(parent.directory)) {
        const CgroupPlace own{steps.claim_cgroup(parent.directory, record), parent.is_v2};
        make(own);
        by_parent[parent.directory] = own;
      }
      apply_limit(by_parent.at(parent.directory), limit, *plan.limits[limit]);
      limits_memory_ = limits_memory_ || limit == Limit::Memory;
    } catch (const common::Error&) {
      if (!plan.best_effort.contains(limit)) {
        throw;
      }
    }
  }
}

void Cgroups::make(const CgroupPlace& cgroup) {
  if (::mkdir(cgroup.directory.c_str(), 0755) != 0 && errno != EEXIST) {
    common::throw_errno("create " + cgroup.directory);
  }
  made_.paths.push_back(cgroup.directory);
  // In v1, moving one's only thread spares the kernel a slow global lock.
  const auto entrance = child_of(cgroup.directory, cgroup.is_v2 ? "cgroup.procs" : "tasks");
  entrances_.push_back(
      common::own(::open(entrance.c_str(), O_WRONLY | O_CLOEXEC), "open " + entrance));
}

Cgroups::Directories::~Directories() {
  for (const auto& path : paths) {
    steps.remove_cgroup(path);
  }
}

std::vector<int> Cgroups::entrances() const {
  std::vector<int> descriptors;
  descriptors.reserve(entrances_.size());
  for (const auto& entrance : entrances_) {
    descriptors.push_back(entrance.get());
  }
  return descriptors;
}

void Cgroups::lift_cpu_share() const {
  for (const auto& path : made_.paths) {
    cell::lift_cpu_share(path);
  }
}

}  // namespace cell
