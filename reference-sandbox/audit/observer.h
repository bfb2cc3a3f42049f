#pragma once

#include <optional>

#include "common/unique_fd.h"
#include "reference-sandbox/audit/journal.h"
#include "reference-sandbox/audit/network_attempts.h"

namespace audit {

/// Hears of the calls that cell/observation.h holds up, records them and lets them go on.
/// It enforces nothing: another thread could change what it has read.
class Observer {
 public:
  Observer(common::UniqueFd listener, Journal& journal);

  [[nodiscard]] int fd() const { return listener_.get(); }
  /// Deals with one call.
  void serve();

 private:
  bool is_launchers_own(pid_t process);

  common::UniqueFd listener_;
  Journal& journal_;
  NetworkAttempts network_;
  /// The process that is to become the command; 0 once it has.
  std::optional<pid_t> starting_;
};

}  // namespace audit
