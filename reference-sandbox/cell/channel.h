#pragma once

#include <optional>
#include <string>
#include <utility>

#include "common/unique_fd.h"

namespace cell {

/// One end of the connection between the launcher and the cell's init, used during set-up. Both
/// sides know from the plan what comes next. Receiving gives nothing once the other side is gone.
class Channel {
 public:
  static std::pair<Channel, Channel> make_pair();

  void send_text(std::string_view text) const;
  [[nodiscard]] std::optional<std::string> receive_text() const;
  void send_descriptor(int fd) const;
  [[nodiscard]] common::UniqueFd receive_descriptor() const;

  [[nodiscard]] bool is_other_side_gone() const;
  void close() { socket_.reset(); }

 private:
  explicit Channel(int socket) : socket_(socket) {}

  common::UniqueFd socket_;
};

}  // namespace cell
