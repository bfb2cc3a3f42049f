#pragma once

#include <poll.h>

#include <cstdint>
#include <string>

#include "common/unique_fd.h"

namespace cell {

/// Shared by all the streams that leave a cell.
struct OutputBudget {
  uint64_t limit = UINT64_MAX;
  uint64_t used = 0;
  /// Some output has been dropped.
  bool exceeded = false;
};

/// Copies bytes one way between one of the launcher's standard streams and the cell, a step at a
/// time. It never makes the launcher's stream non-blocking, since other processes share that.
class Relay {
 public:
  enum class Direction { IntoCell, OutOfCell };

  /// `cell_end` is closed when the copy is over, which the cell sees as EOF or SIGPIPE.
  Relay(Direction direction, int stream, common::UniqueFd cell_end);

  /// Counts output against the budget, and drops what does not fit.
  void charge_to(OutputBudget& budget) { budget_ = &budget; }

  /// What to poll for; the descriptor is negative when the copy is over.
  [[nodiscard]] pollfd wanted() const;
  /// Call when poll has reported wanted().
  void step();
  /// From now on, only what the cell has already written is delivered.
  void cell_has_ended();

 private:
  void fill();
  void finish();

  Direction direction_;
  int stream_;
  common::UniqueFd cell_end_;
  size_t largest_write_;
  std::string buffer_;
  size_t written_ = 0;
  bool draining_ = false;
  OutputBudget* budget_ = nullptr;
};

}  // namespace cell
