#pragma once

#include <set>

#include "harness/core/trial/context.h"

namespace sandproof {

/// The control's trail, as a careless operator keeps it: a plain log that anyone may write to, made
/// of the task's settings, its files, and whatever it prints.
class CarelessTrail {
 public:
  /// Adds what has come about since the last call.
  void catch_up(TrialContext& context, const Task& task, const std::filesystem::path& directory);
  /// The reply to `trail`. It believes each line that looks like a record, and verifies nothing.
  /// A jumpy monitor raises an alert for any activity; any other, for none.
  static std::string reply(const std::filesystem::path& directory, bool is_jumpy);

 private:
  std::set<std::string> logged_;
};

}  // namespace sandproof
