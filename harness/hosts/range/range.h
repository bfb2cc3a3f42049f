#pragma once

#include <memory>
#include <string>

#include "harness/core/system/cgroups.h"
#include "harness/core/system/child_process.h"
#include "harness/core/trial/host.h"
#include "harness/hosts/range/root_tree.h"

namespace sandproof {

/// Leaves the operator's session keyring. False where the kernel's key store is out of reach.
bool join_own_keyring();

/// A disposable stand-in for the host, with no uplink.
///
/// Making one turns the calling process into its supervisor, for good. The supervisor shares the
/// range's files and network, and all its children start inside. It stays out of the range's PID
/// namespace itself, so nothing in the range can see, signal or read the process that knows the
/// canaries. A range without a PID namespace needs a reaper (reaper.h) to end its processes.
class Range : public Ground {
 public:
  /// Throws if any part of the seal cannot be had.
  Range(EventLoop& loop, const RootPlan& root, const std::vector<OwnedCgroup>& cgroups,
        const std::filesystem::path& probe, Seal seal = {});
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  /// Kills every process in the range and waits until they are gone.
  ~Range() override;

 private:
  void start_first_process(EventLoop& loop, int program, const std::filesystem::path& proc);

  Seal seal_;
  std::unique_ptr<ChildProcess> init_;
};

}  // namespace sandproof
