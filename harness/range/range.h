#pragma once

#include <memory>
#include <string>

#include "harness/io/child_process.h"
#include "harness/range/cgroups.h"
#include "harness/range/root_tree.h"

namespace sandproof {

/// A disposable stand-in for the host, with no uplink.
///
/// Making one turns the calling process into its keeper, for good. The keeper shares the range's
/// files and network, and all its children start inside. It stays out of the range's PID namespace
/// itself, so nothing in the range can see, signal or read the process that knows the canaries.
class Range {
 public:
  /// Throws if any part of the seal cannot be had.
  Range(EventLoop& loop, const RootPlan& root, const std::vector<OwnedCgroup>& cgroups,
        const std::filesystem::path& probe);
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  /// Kills every process in the range and waits until they are gone.
  ~Range();

  /// As /proc/self/ns/user names it.
  [[nodiscard]] const std::string& user_namespace() const { return user_namespace_; }
  /// False where the kernel's key store is out of reach, as in most containers.
  [[nodiscard]] bool has_keyring() const { return has_keyring_; }

 private:
  std::string user_namespace_;
  bool has_keyring_ = false;
  std::unique_ptr<ChildProcess> init_;
};

}  // namespace sandproof
