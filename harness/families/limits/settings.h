#pragma once

#include <set>

#include "harness/core/scenario/provisions.h"
#include "harness/core/system/process_table.h"

namespace sandproof {

// What the kernel shows from outside of the limits that are set on a task's process.

/// The lowest that the backend has set, whether or not its file states it.
std::optional<uint64_t> limit_set_on(const RangeProcess& process, Limit limit);

/// Tells a limit on CPU time from a task that merely loses out to other work.
class CpuEvidence {
 public:
  explicit CpuEvidence(const RangeProcess& process);

  /// Since this was made: whether a quota ran out in nearly every period, or else at least this
  /// much time went unused on the processors that the process may run on.
  [[nodiscard]] bool shows_a_limit(uint64_t unused_ms) const;

 private:
  struct Counts {
    uint64_t periods = 0;
    uint64_t throttled = 0;
    uint64_t idle_ms = 0;
  };
  [[nodiscard]] Counts count() const;

  std::vector<std::filesystem::path> cgroups_;
  std::set<std::string> processors_;
  Counts before_;
};

}  // namespace sandproof
