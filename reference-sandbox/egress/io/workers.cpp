#include "reference-sandbox/egress/io/workers.h"

#include <thread>

namespace egress {

Task<> Workers::run(const std::function<void()>& work) {
  Job job{work};
  co_await Suspend([this, &job](std::coroutine_handle<> waiter) {
    job.waiter = waiter;
    submit(job);
  });
  if (job.error) {
    std::rethrow_exception(job.error);
  }
}

void Workers::submit(Job& job) {
  {
    const std::lock_guard lock(mutex_);
    if (busy_ + jobs_.size() >= threads_ && threads_ < most_threads_) {
      std::thread([this] { work_until_idle(); }).detach();
      ++threads_;
    }
    jobs_.push_back(&job);
  }
  wake_.notify_one();
}

void Workers::work_until_idle() {
  std::unique_lock lock(mutex_);
  while (wake_.wait_for(lock, std::chrono::seconds(5), [this] { return !jobs_.empty(); })) {
    Job& job = *jobs_.front();
    jobs_.pop_front();
    ++busy_;
    lock.unlock();
    try {
      job.work();
    } catch (...) {
      job.error = std::current_exception();
    }
    loop_.resume_soon(job.waiter);
    lock.lock();
    --busy_;
  }
  --threads_;
}

}  // namespace egress
