#include "harness/core/system/event_loop.h"

// clang-format off
#include <utility>  // Before Asio, which forgets it in Boost 1.81.
// clang-format on

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include "common/unique_fd.h"

namespace sandproof {
namespace {

using AsioDescriptor = boost::asio::posix::stream_descriptor;

struct Watcher {
  AsioDescriptor descriptor;
  AsioDescriptor::wait_type awaited;
  std::function<void()> callback;
};

void arm(const std::shared_ptr<Watcher>& watcher) {
  watcher->descriptor.async_wait(
      watcher->awaited, [weak = std::weak_ptr(watcher)](const boost::system::error_code& failure) {
        if (const auto alive = weak.lock(); alive && !failure) {
          alive->callback();
          arm(alive);
        }
      });
}

}  // namespace

EventLoop::EventLoop() : context_(std::make_unique<boost::asio::io_context>(1)) {}
EventLoop::~EventLoop() = default;

EventLoop::Watch EventLoop::watch(int fd, Readiness readiness, std::function<void()> callback) {
  // A copy, since one descriptor may be watched in both directions.
  auto copy = common::own(::fcntl(fd, F_DUPFD_CLOEXEC, 3), "copy a descriptor");
  auto watcher = std::make_shared<Watcher>(Watcher{
      AsioDescriptor(*context_, copy.release()),
      readiness == Readiness::readable ? AsioDescriptor::wait_read : AsioDescriptor::wait_write,
      std::move(callback)});
  arm(watcher);
  return watcher;
}

bool EventLoop::run_until(const std::function<bool()>& done, Clock::time_point deadline) {
  constexpr std::chrono::milliseconds kTick{4};
  context_->restart();
  const auto keep_waiting = boost::asio::make_work_guard(*context_);
  while (!done()) {
    if (Clock::now() >= deadline) {
      return false;
    }
    context_->run_one_until(std::min(deadline, Clock::now() + kTick));
  }
  return true;
}

void EventLoop::drain() {
  constexpr int kMostHandlers = 10'000;
  context_->restart();
  for (int handled = 0; handled < kMostHandlers && context_->poll_one() > 0; ++handled) {
  }
}

}  // namespace sandproof
