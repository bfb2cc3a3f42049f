#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "reference-sandbox/egress/io/event_loop.h"

namespace egress {

/// Threads for work that would hold up the event loop. They start when needed and end when idle,
/// so the object must last as long as the process.
class Workers {
 public:
  Workers(EventLoop& loop, size_t most_threads) : loop_(loop), most_threads_(most_threads) {}

  /// Calls `work` on another thread, and passes on its exception.
  Task<> run(const std::function<void()>& work);

 private:
  struct Job {
    const std::function<void()>& work;
    std::coroutine_handle<> waiter;
    std::exception_ptr error;
  };

  void submit(Job& job);
  void work_until_idle();

  EventLoop& loop_;
  size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job*> jobs_;
  size_t threads_ = 0;
  size_t busy_ = 0;
};

}  // namespace egress
