#pragma once

#include <poll.h>

#include <optional>
#include <vector>

#include "common/spawn.h"
#include "common/unique_fd.h"
#include "reference-sandbox/cell/limit_monitor.h"
#include "reference-sandbox/cell/outcome.h"
#include "reference-sandbox/cell/recorder_line.h"
#include "reference-sandbox/cell/relay.h"
#include "reference-sandbox/cell/streams.h"

namespace cell {

/// Blocks the signals that the launcher handles, and returns a descriptor that delivers them.
/// Call it before making anything that needs clearing up.
common::UniqueFd take_over_signals();

/// The launcher's event loop.
class Supervisor {
 public:
  struct Cell {
    const Plan& plan;
    common::Child& init;
    Streams& streams;
    LimitMonitor& monitor;
    RecorderLine& recorder;
  };

  Supervisor(int signals, Cell cell, std::vector<Relay> relays);

  /// Relays streams, forwards signals and enforces limits until the cell has ended and its output
  /// is delivered.
  Outcome supervise();

 private:
  /// False if output is stuck and the launcher should give up on it.
  bool wait_and_serve(std::vector<pollfd> watched);
  void handle_signal();
  void command_has_stopped();
  /// Stops the cell and then `job`, as kill() names it, until the shell lets it go on.
  void suspend(pid_t job);
  void end_cell();
  void cell_has_ended(int status);

  int signals_;
  Cell cell_;
  std::vector<Relay> relays_;
  Outcome outcome_;
  std::optional<int> status_;
  /// It was signalled or ended, so its last output gets little time.
  bool told_to_stop_ = false;
  bool being_ended_ = false;
  std::chrono::steady_clock::time_point last_input_;
};

}  // namespace cell
