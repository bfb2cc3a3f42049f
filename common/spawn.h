#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace common {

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
  /// The exit code, once, if the child has ended. See exit_code_of().
  std::optional<int> try_reap();
  /// The exit code, however long that takes; -1 if it was reaped before.
  int wait();
  /// Once reaped: its own and that of the children that it waited for.
  [[nodiscard]] std::chrono::milliseconds cpu_time() const { return cpu_time_; }
  /// Lets it run on.
  void release() { pid_ = 0; }
  /// Asks it to end, and gives it `grace` to do so.
  void terminate(std::chrono::milliseconds grace);
  /// Waits at most so long, and does not reap it.
  void await_end(std::chrono::milliseconds patience) const;

 private:
  std::optional<int> reap(int options);

  pid_t pid_ = 0;
  std::chrono::milliseconds cpu_time_{};
};

/// In Command::descriptors, stands for /dev/null.
inline constexpr int kNullDevice = -1;

struct Command {
  /// The first is the program's path; PATH is not searched.
  std::vector<std::string> words;
  /// Each as NAME=value. By default, those of this process.
  std::optional<std::vector<std::string>> variables;
  /// By default, that of this process.
  std::filesystem::path directory;
  /// What the child gets as 0, 1, 2 and so on. It gets no others.
  std::vector<int> descriptors{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  bool leads_process_group = false;
  /// Otherwise it is killed when the thread that started it ends.
  bool outlives_parent = false;
  /// Runs in the child, last before exec. False, with errno set, fails the start.
  std::function<bool()> prepare;
};

/// Starts a program with default signal handling. Throws SystemError if it cannot be run.
/// Nothing is allocated between fork and exec, so threads may call it.
Child spawn(const Command& command);

struct Finished {
  /// Nothing if it was killed for taking too long or printing too much.
  std::optional<int> status;
  std::string output;
};

/// Runs a program to its end and collects its standard output, in place of descriptors[1]. If it
/// leads a process group, the group ends with it.
Finished run_to_end(Command command, size_t most_output = SIZE_MAX,
                    std::chrono::milliseconds patience = std::chrono::hours(24));

/// As a shell reports it: 128+N for signal N.
int exit_code_of(int wait_status);

/// For exec: points into `words`.
std::vector<char*> c_strings(const std::vector<std::string>& words);

/// Unblocks all signals and gives them their default actions.
void reset_signals();

}  // namespace common
