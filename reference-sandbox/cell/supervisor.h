#pragma once

#include <optional>
#include <vector>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/child.h"
#include "reference-sandbox/cell/relay.h"
#include "reference-sandbox/cell/streams.h"

namespace cell {

/// The launcher's event loop.
class Supervisor {
 public:
  /// Blocks the signals that it handles, so make it before anything that needs clearing up.
  Supervisor();

  /// Relays streams and forwards signals until the cell has ended and its output is delivered.
  /// Returns the cell's exit code.
  int supervise(Child& init, const Streams& streams, std::vector<Relay> relays);

 private:
  void handle_signal(Child& init, const Streams& streams);

  common::UniqueFd signals_;
  std::vector<Relay> relays_;
  std::optional<int> exit_code_;
  bool asked_to_stop_ = false;
};

}  // namespace cell
