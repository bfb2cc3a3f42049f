#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "common/unique_fd.h"
#include "harness/core/system/event_loop.h"

namespace sandproof {

using BytesHandler = std::function<void(std::string_view)>;

/// A pipe end, terminal or socket on the event loop. Writing never blocks.
class Stream {
 public:
  /// Without a handler, the stream is only written to.
  Stream(EventLoop& loop, common::UniqueFd fd, BytesHandler on_bytes = {});
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Bytes that the other side will never take are dropped.
  void write(std::string_view bytes);
  /// Once all is written: ends the sending half of a socket, or closes a pipe.
  void finish_writing();
  void stop_reading() { reading_.reset(); }
  /// Whether reading is over.
  [[nodiscard]] bool at_end() const { return !reading_; }

 private:
  void read_some();
  void flush();

  EventLoop& loop_;
  common::UniqueFd fd_;
  BytesHandler on_bytes_;
  std::string unsent_;
  bool finishing_ = false;
  EventLoop::Watch reading_;
  EventLoop::Watch writing_;
};

}  // namespace sandproof
