#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cell {

/// Owns a child process: one that is still running at the end is killed and reaped.
class Child {
 public:
  Child() = default;
  explicit Child(pid_t pid) : pid_(pid) {}
  Child(Child&& other) noexcept : pid_(std::exchange(other.pid_, 0)) {}
  Child& operator=(Child&& other) noexcept {
    std::swap(pid_, other.pid_);
    return *this;
  }
  ~Child();

  [[nodiscard]] pid_t pid() const { return pid_; }
  void signal(int number) const;
  /// The exit code, once, if the child has ended.
  std::optional<int> try_reap();
  /// Once reaped: its own and that of the children that it waited for.
  [[nodiscard]] std::chrono::milliseconds cpu_time() const { return cpu_time_; }
  /// Lets it run on.
  void release() { pid_ = 0; }
  /// Asks it to end, and gives it `grace` to do so.
  void terminate(std::chrono::milliseconds grace);
  void await_end(std::chrono::milliseconds patience) const;

 private:
  pid_t pid_ = 0;
  std::chrono::milliseconds cpu_time_{};
};

struct Finished {
  /// See exit_code_of().
  int status;
  std::string output;
};

/// Runs a program, given by its path, and collects its standard output.
Finished run_to_end(std::vector<std::string> words);
/// The same, and throws if it fails.
std::string output_of(std::vector<std::string> words);

/// Replaces this process with a program, given by its path. Throws if it cannot.
[[noreturn]] void become(std::vector<std::string> words);

/// As a shell reports it: 128+N for signal N.
int exit_code_of(int wait_status);

/// For exec: points into `words`.
std::vector<char*> c_strings(std::vector<std::string>& words);

/// Unblocks all signals and gives them their default actions.
void reset_signals();

}  // namespace cell
