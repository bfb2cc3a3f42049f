#include "reference-sandbox/egress/io/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <tuple>

namespace egress {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Descriptor = asio::posix::basic_stream_descriptor<Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

struct Resume {
  void operator()(boost::system::error_code /*error*/ = {}) const { waiter.resume(); }
  std::coroutine_handle<> waiter;
};

}  // namespace

struct EventLoop::State {
  asio::io_context context{1};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::run() {
  const auto keep_running = asio::make_work_guard(state_->context);
  for (;;) {
    state_->context.run();
  }
}

void EventLoop::resume_soon(std::coroutine_handle<> waiter) {
  asio::post(state_->context, Resume{waiter});
}

Task<> EventLoop::yield() {
  co_await Suspend([this](std::coroutine_handle<> waiter) { resume_soon(waiter); });
}

Task<> EventLoop::sleep(Clock::duration delay) {
  Timer timer(state_->context.get_executor(), delay);
  co_await Suspend([&timer](std::coroutine_handle<> waiter) { timer.async_wait(Resume{waiter}); });
}

struct Socket::State : std::enable_shared_from_this<State> {
  State(EventLoop& owner, const Executor& executor)
      : loop(owner), descriptor(executor), timer(executor) {}

  // The timer is left running between waits and only ever moved earlier: most waits end long
  // before their deadline, and setting a timer for each would cost a system call.
  void ring_by(Deadline deadline) {
    if (deadline >= alarm) {
      return;
    }
    alarm = deadline;
    timer.expires_at(deadline);
    timer.async_wait([weak = weak_from_this()](boost::system::error_code cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) {
        self->ring();
      }
    });
  }

  // Waiters whose time is not up try again, and so set the timer anew.
  void ring() {
    alarm = Deadline::max();
    descriptor.cancel();
  }

  EventLoop& loop;
  Descriptor descriptor;
  Timer timer;
  Deadline alarm = Deadline::max();
  bool expired = false;
};

Socket::Socket(EventLoop& loop, common::UniqueFd fd)
    : state_(std::make_shared<State>(loop, loop.state_->context.get_executor())) {
  state_->descriptor.assign(fd.get());
  std::ignore = fd.release();
}

Socket::~Socket() = default;

int Socket::fd() const { return state_->descriptor.native_handle(); }
EventLoop& Socket::loop() const { return state_->loop; }
bool Socket::expired() const { return state_->expired; }

void Socket::expire() {
  state_->expired = true;
  state_->descriptor.cancel();
}

Task<bool> Socket::wait(Readiness readiness, Deadline deadline) {
  if (state_->expired || Clock::now() >= deadline) {
    co_return false;
  }
  state_->ring_by(deadline);
  co_await Suspend([this, readiness](std::coroutine_handle<> waiter) {
    state_->descriptor.async_wait(
        readiness == Readiness::kReadable ? Descriptor::wait_read : Descriptor::wait_write,
        Resume{waiter});
  });
  co_return !state_->expired;
}

}  // namespace egress
