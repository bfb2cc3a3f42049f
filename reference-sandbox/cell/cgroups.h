#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/cgroup_paths.h"
#include "common/unique_fd.h"
#include "reference-sandbox/cell/plan.h"
#include "reference-sandbox/cell/record.h"

namespace cell {

class Steps;

/// A directory in a cgroup hierarchy.
struct CgroupPlace {
  std::string directory;
  bool is_v2 = false;
};

[[nodiscard]] bool uses_cgroup(Limit limit);

/// Where this process could make a cgroup that enforces the limit: in v1, below its own cgroup; in
/// v2, below the nearest writable one, its own included, that hands the controller down.
std::optional<CgroupPlace> find_cgroup_parent(const std::vector<common::OwnCgroup>& own,
                                              Limit limit);

/// Why the limit cannot be enforced here, with the remedy; nothing if it can.
std::optional<common::Error> obstacle_to(const std::vector<common::OwnCgroup>& own, Limit limit);

/// Writes to a cgroup's file. False, with errno set, if the kernel refuses.
bool try_set_control(const std::string& file, std::string_view value);

/// Lets a throttled cgroup's processes die at full speed.
void lift_cpu_share(const std::string& cgroup);

struct CgroupUsage {
  std::optional<std::chrono::milliseconds> cpu_time;
  std::optional<uint64_t> peak_memory;
  std::optional<uint64_t> peak_processes;
  bool ran_out_of_memory = false;
};
/// Whatever these cgroups count.
CgroupUsage read_cgroup_usage(const std::vector<std::string>& cgroups);

/// The cgroups that a plan's limits need, if any. Init stays outside, so that it answers at once
/// when the workload is throttled or out of memory.
class Cgroups {
 public:
  /// Throws if a limit cannot be enforced. One that needs no cgroup is moved to `plan.rlimits`.
  Cgroups(Plan& plan, const Record& record, Steps& steps);

  /// A process joins by writing "0" to each of these.
  [[nodiscard]] std::vector<int> entrances() const;
  [[nodiscard]] CgroupUsage usage() const { return read_cgroup_usage(made_.paths); }
  [[nodiscard]] bool limits_memory() const { return limits_memory_; }
  void lift_cpu_share() const;

 private:
  struct Directories {
    explicit Directories(Steps& remover) : steps(remover) {}
    Directories(const Directories&) = delete;
    Directories& operator=(const Directories&) = delete;
    ~Directories();

    std::vector<std::string> paths;
    Steps& steps;
  };

  void make(const CgroupPlace& cgroup);

  Directories made_;
  std::vector<common::UniqueFd> entrances_;
  bool limits_memory_ = false;
};

}  // namespace cell
