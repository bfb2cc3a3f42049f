#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "common/unique_fd.h"

// A cell's processes, as the host's /proc shows them.
namespace cell {

struct ProcessStatus {
  char state;
  pid_t parent;
  /// Its own, and that of the children that it has waited for.
  std::chrono::milliseconds cpu_time;
  /// In clock ticks since boot.
  uint64_t start_time;
  uint64_t resident_bytes;
};

std::string process_file(pid_t pid, std::string_view name);
/// Also for one thread. Nothing if it is gone.
std::optional<ProcessStatus> process_status(pid_t pid);
std::vector<pid_t> threads_of(pid_t pid);
/// Parents come first. It can miss a process unless they all stand still.
std::vector<pid_t> descendants_of(pid_t ancestor);
/// Misses processes that ended with nobody waiting for them.
std::chrono::milliseconds cpu_time_of_tree(pid_t top);
/// For a cell without a cgroup: whether its processes and its scratch space take more than this.
bool uses_more_memory(pid_t init, uint64_t bytes);

/// Text that names this process, and not a later one with its id.
std::string process_tag(pid_t pid);

/// A process that need not be our child.
class ProcessHandle {
 public:
  explicit ProcessHandle(pid_t pid);
  /// Nothing if that process is gone, or belongs to another PID namespace.
  static std::optional<ProcessHandle> find(const std::string& tag);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int fd() const { return fd_.get(); }
  void signal(int number) const;
  /// Whether it has ended. A negative `patience` has no end.
  bool wait(std::chrono::milliseconds patience) const;

 private:
  pid_t pid_;
  common::UniqueFd fd_;
};

/// In a forked helper: closes every descriptor from `lowest` up, but for `kept`.
void close_all_except(std::vector<int> kept, int lowest);

}  // namespace cell
