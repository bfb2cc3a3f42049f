#pragma once

#include "harness/core/backend/driver.h"
#include "harness/core/scenario/scenario.h"
#include "harness/hosts/attached/mirror.h"

// Sandboxes cost money, so trials take turns in the same few, each in a directory of its own. Tasks
// that run side by side get one each. One is destroyed only where the check is about that, or after
// a load, or if it no longer works.
namespace sandproof {

/// How many sandboxes checks take, at most.
class SandboxCount {
 public:
  /// For a check as attached mode plays it.
  void add(const Scenario& check, size_t rounds);
  [[nodiscard]] size_t total() const { return at_once_ + replaced_; }

 private:
  size_t at_once_ = 1;
  size_t replaced_ = 0;
};

std::unique_ptr<Driver> make_bridged_driver(const LaunchContext& context, const Scenario& scenario,
                                            const Mirror& mirror);

}  // namespace sandproof
