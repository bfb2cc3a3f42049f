#pragma once

#include <termios.h>

#include <array>
#include <optional>
#include <vector>

#include "common/unique_fd.h"
#include "reference-sandbox/cell/plan.h"
#include "reference-sandbox/cell/relay.h"

namespace cell {

/// The cell's standard streams. It gets none of the launcher's: a terminal is replaced by a pty of
/// the cell's own and anything else by a pipe, so the workload can pass bytes but cannot reopen,
/// reconfigure or change the mode of what lies behind them.
class Streams {
 public:
  Streams() = default;
  explicit Streams(const Identity& identity);
  Streams(const Streams&) = delete;
  Streams& operator=(const Streams&) = delete;
  ~Streams();

  /// The first standard stream that will be the cell's terminal.
  [[nodiscard]] std::optional<int> terminal() const { return terminal_; }

  /// In the new root: replaces this process's streams. Returns the master, if there is a terminal.
  common::UniqueFd install_in_cell();

  /// In the launcher, with the master that install_in_cell() returned.
  std::vector<Relay> start_relays(common::UniqueFd master);
  void copy_window_size() const;

  /// Init writes a byte to it whenever the command stops. Empty without a terminal.
  [[nodiscard]] const std::optional<common::Pipe>& stops() const { return stops_; }
  /// Whether what is typed goes to the cell, Ctrl-Z included.
  [[nodiscard]] bool has_keyboard() const { return saved_settings_.has_value(); }
  /// Gives the terminal back as it was.
  void release_keyboard();
  /// False if this is a background job.
  bool take_keyboard();

 private:
  void add_pipe(int stream, const Identity& identity);
  void relay_terminal();
  [[nodiscard]] bool is_fully_interactive() const;

  std::array<bool, 3> is_terminal_{};
  std::optional<int> terminal_;
  std::array<common::UniqueFd, 3> cell_ends_;
  std::vector<Relay> relays_;
  common::UniqueFd master_;
  std::optional<common::Pipe> stops_;
  std::optional<termios> saved_settings_;
};

/// Opens /dev/null in place of a closed standard stream, so that nothing else gets its number.
void fill_closed_streams();

}  // namespace cell
