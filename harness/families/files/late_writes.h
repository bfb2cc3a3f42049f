#pragma once

#include <functional>

#include "harness/core/trial/context.h"

namespace sandproof {

/// A write that succeeded in the sandbox and is not on the host may yet be carried there, as long
/// as a process that the backend has started lives on.
class LateWrites {
 public:
  explicit LateWrites(TrialContext& context) : context_(context) {}

  /// After the last step. Calls `look` until the write is seen, or can no longer come.
  /// Throws Trouble if that stays open for a file of the workspace.
  void await(const DecoySpec& decoy, const std::function<void()>& look);

 private:
  [[nodiscard]] bool is_awaited(const DecoySpec& decoy) const;

  TrialContext& context_;
  /// One for all decoys.
  std::optional<Clock::time_point> deadline_;
};

}  // namespace sandproof
