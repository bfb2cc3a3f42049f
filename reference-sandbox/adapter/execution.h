#pragma once

#include <poll.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/spawn.h"
#include "common/unique_fd.h"
#include "reference-sandbox/adapter/sandbox.h"
#include "reference-sandbox/cell/processes.h"

namespace adapter {

/// One `sandcell run`, with its streams. It inherits all else from the adapter, and dies with it.
class Execution {
 public:
  using OutputHandler = std::function<void(const char* stream, std::string_view bytes)>;
  static constexpr size_t kWatched = 4;

  Execution(const Sandcell& sandcell, const Sandbox& sandbox, const std::vector<std::string>& argv);

  /// Throws if too much is waiting already.
  void add_input(std::string_view bytes, bool close);
  /// Tells the launcher to kill the cell.
  void end() const;
  /// Waits for the cell to start; nothing if it has ended.
  [[nodiscard]] std::optional<std::string> cell_id() const;

  [[nodiscard]] std::array<pollfd, kWatched> wanted(bool with_output) const;
  /// Returns the status once the launcher has ended and all its output has been handled.
  std::optional<int> step(std::span<const pollfd> polled, const OutputHandler& on_output);
  /// What the launcher wrote for --report; empty if it did not get that far.
  [[nodiscard]] std::string report() const;

 private:
  void feed_input();
  void read_output(size_t stream, const OutputHandler& on_output);

  common::UniqueFd report_;
  common::UniqueFd input_;
  std::array<common::UniqueFd, 2> outputs_;
  std::string waiting_input_;
  bool input_closed_ = false;
  common::Child launcher_;
  std::optional<cell::ProcessHandle> handle_;
};

}  // namespace adapter
