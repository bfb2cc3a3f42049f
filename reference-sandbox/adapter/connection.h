#pragma once

#include <poll.h>

#include <array>
#include <optional>
#include <span>
#include <string>

#include "common/unique_fd.h"

namespace adapter {

/// The adapter's lines in and out, and the signals that end them. It never waits for the reader.
class Connection {
 public:
  static constexpr size_t kWatched = 3;

  Connection();

  [[nodiscard]] std::array<pollfd, kWatched> wanted(bool with_input) const;
  void step(std::span<const pollfd> polled);

  /// A line that is too long comes cut, but still too long.
  std::optional<std::string> next_line();
  void send(std::string_view line);

  /// No more lines will arrive.
  [[nodiscard]] bool is_over() const { return over_; }
  /// The reader has fallen behind.
  [[nodiscard]] bool is_congested() const;
  /// Delivers what is left, unless the reader is stuck.
  void flush();

 private:
  void receive();
  void transmit();

  common::UniqueFd signals_;
  std::string incoming_;
  std::string outgoing_;
  size_t sent_ = 0;
  bool over_ = false;
};

}  // namespace adapter
