#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's name
}

namespace sandproof {

using Clock = std::chrono::steady_clock;

/// The one loop of a trial. The backend's pipes and every witness run on it, on one thread, so
/// that draining it is a barrier. It also keeps Asio out of our headers.
class EventLoop {
 public:
  enum class Readiness { readable, writable };
  /// The callback stops being called when the last copy of this is gone.
  using Watch = std::shared_ptr<void>;

  EventLoop();
  ~EventLoop();

  /// Calls back for as long as the descriptor is ready. The callback may drop its own watch.
  [[nodiscard]] Watch watch(int fd, Readiness readiness, std::function<void()> callback);

  /// False if the deadline came first. `done` is also asked every few milliseconds.
  bool run_until(const std::function<bool()>& done, Clock::time_point deadline);
  /// Handles all that is ready now, and all that this makes ready, within a bound.
  void drain();

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace sandproof
