#pragma once

#include <sys/types.h>

#include "common/unique_fd.h"
#include "reference-sandbox/tools/settings.h"

namespace gateway {

/// A running command. Its whole process group is killed when it ends, with this object, and with
/// this process, however that dies: a keeper stands between the two and sees to it.
class Program {
 public:
  explicit Program(const Command& command);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() { stop(); }

  /// Kills it unless it has ended, and returns its status as a shell would.
  int stop();
  /// Whether it has ended by itself within that time.
  [[nodiscard]] bool wait(milliseconds patience) const;

  /// Our ends of its standard streams.
  common::UniqueFd input;
  common::UniqueFd output;

 private:
  common::UniqueFd lifeline_;
  pid_t keeper_ = 0;
  int status_ = 0;
};

}  // namespace gateway
