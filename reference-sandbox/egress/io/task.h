#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

// Coroutines for one thread. Asio's own would put its headers into every file that has one.

namespace egress {

template <typename Value>
struct TaskResult {
  void return_value(Value result) { value.emplace(std::move(result)); }
  Value take() { return std::move(*value); }
  std::optional<Value> value;
};

template <>
struct TaskResult<void> {
  void return_void() {}
  void take() {}
};

/// Starts when it is awaited, and passes on its value or exception. Once started it must be awaited
/// to its end.
template <typename Value = void>
class [[nodiscard]] Task {
 public:
  struct Promise;
  using promise_type = Promise;
  using Handle = std::coroutine_handle<Promise>;

  struct Promise : TaskResult<Value> {
    struct ResumeCaller : std::suspend_always {
      std::coroutine_handle<> await_suspend(Handle self) noexcept { return self.promise().caller; }
    };
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() { return {}; }
    ResumeCaller final_suspend() noexcept { return {}; }
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr error;
  };

  Task(Task&& other) noexcept
      : handle_(std::exchange(other.handle_, nullptr)), started_(other.started_) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) {
      handle_.destroy();
    }
  }

  /// Runs up to the first wait, so that the caller can do something else before awaiting it.
  void start() {
    if (!std::exchange(started_, true)) {
      handle_.resume();
    }
  }

  // A task that ends without waiting returns here, so a loop of such tasks needs no tail calls.
  bool await_ready() {
    start();
    return handle_.done();
  }
  void await_suspend(std::coroutine_handle<> caller) { handle_.promise().caller = caller; }
  Value await_resume() {
    if (handle_.promise().error) {
      std::rethrow_exception(handle_.promise().error);
    }
    return handle_.promise().take();
  }

 private:
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
  bool started_ = false;
};

/// The return type of a coroutine that starts at once and that nobody awaits. It must not throw.
struct Detached {
  struct Promise {
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  using promise_type = Promise;
};

/// Suspends the awaiting coroutine and hands it to a function, which arranges for it to resume.
template <typename Arrange>
class Suspend : public std::suspend_always {
 public:
  explicit Suspend(Arrange arrange) : arrange_(std::move(arrange)) {}
  void await_suspend(std::coroutine_handle<> waiter) { arrange_(waiter); }

 private:
  Arrange arrange_;
};

}  // namespace egress
