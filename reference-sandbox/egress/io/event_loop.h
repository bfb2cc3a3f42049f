#pragma once

#include <chrono>
#include <memory>

#include "common/unique_fd.h"
#include "reference-sandbox/egress/io/task.h"

namespace egress {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline Deadline after(Clock::duration delay) { return Clock::now() + delay; }

/// Runs all coroutines on the thread that calls run().
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  [[noreturn]] void run();
  /// The only member that other threads may call.
  void resume_soon(std::coroutine_handle<> waiter);
  /// Lets everybody else have a turn.
  Task<> yield();
  Task<> sleep(Clock::duration delay);

 private:
  friend class Socket;
  struct State;
  std::unique_ptr<State> state_;
};

enum class Readiness { kReadable, kWritable };

/// Owns a non-blocking descriptor. One reader and one writer can wait for it at a time.
class Socket {
 public:
  Socket(EventLoop& loop, common::UniqueFd fd);
  Socket(Socket&&) noexcept = default;
  Socket& operator=(Socket&&) = delete;
  ~Socket();

  [[nodiscard]] int fd() const;
  [[nodiscard]] EventLoop& loop() const;

  /// False if the deadline has passed. True means "try again", not that the attempt will succeed.
  Task<bool> wait(Readiness readiness, Deadline deadline);
  /// Makes present and future waits return false.
  void expire();
  [[nodiscard]] bool expired() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace egress
