#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "common/unique_fd.h"

namespace cell {

/// One end of the connection between the launcher and the cell's init, or its recorder. Both
/// sides know what comes next. Receiving gives nothing once the other side is gone.
class Channel {
 public:
  /// Goes to the kernel in the unused arguments of sendmsg(), for a seccomp filter to recognise.
  using Pass = std::array<uint64_t, 2>;

  static std::pair<Channel, Channel> make_pair();
  explicit Channel(common::UniqueFd socket) : socket_(std::move(socket)) {}

  void send_text(std::string_view text) const;
  [[nodiscard]] std::optional<std::string> receive_text() const;
  void send_descriptor(int fd, const Pass& pass = {}) const;
  [[nodiscard]] common::UniqueFd receive_descriptor() const;

  [[nodiscard]] bool is_other_side_gone() const;
  [[nodiscard]] int fd() const { return socket_.get(); }
  common::UniqueFd release() { return std::move(socket_); }
  void close() { socket_.reset(); }

 private:
  explicit Channel(int socket) : socket_(socket) {}

  common::UniqueFd socket_;
};

}  // namespace cell
