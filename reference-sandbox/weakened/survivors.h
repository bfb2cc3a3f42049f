#pragma once

#include <functional>

#include "common/enum_names.h"
#include "common/spawn.h"
#include "common/unique_fd.h"
#include "reference-sandbox/cell/outcome.h"

namespace weakened {

enum class Ending { Exit, Timeout, Terminate, Crash };
constexpr auto enum_names(Ending) { return common::names("exit", "timeout", "terminate", "crash"); }

/// Makes one way of ending kill only the command, and not what it started. Init lives on after the
/// command, so the launcher supervises a stand-in that ends when the command does.
class Survivors {
 public:
  explicit Survivors(Ending spared);

  /// In the launcher.
  cell::Outcome supervise(common::Child& init,
                          const std::function<cell::Outcome(common::Child&)>& supervise_process);

  /// In init, which must keep descriptor() open. Returns when everything is to end.
  int outlive(pid_t command);
  [[nodiscard]] int descriptor() const { return status_.writer.get(); }

 private:
  struct Shared {
    bool is_spared;
    bool was_signalled;
  };

  [[noreturn]] void stand_in_for(pid_t init);

  Ending spared_;
  common::Pipe status_;
  /// Mapped for as long as the three processes live.
  volatile Shared* shared_;
};

}  // namespace weakened
