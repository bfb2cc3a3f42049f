#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/system/stream.h"

namespace sandproof {

/// All that a child gets. It inherits nothing else, and runs in a session of its own.
struct ChildSetup {
  /// The first word is the program's full path.
  std::vector<std::string> argv;
  std::map<std::string, std::string> environment;
  std::filesystem::path directory = "/";
  /// Left open under the same numbers.
  std::vector<int> descriptors;
  /// Becomes the controlling terminal.
  std::optional<int> terminal;
  bool errors_to_terminal = false;
  /// Runs in the child. Returns false, with errno set, to fail the start.
  std::function<bool()> before_exec;
};

/// A process with pipes on its standard streams. It is killed and reaped with this object.
class ChildProcess {
 public:
  /// Throws SystemError if the program cannot be started.
  ChildProcess(EventLoop& loop, const ChildSetup& setup, BytesHandler on_output,
               BytesHandler on_errors);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  Stream& input() { return *input_; }
  void signal(int number) const;
  void stop_reading();
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool exited() const { return status_.has_value(); }
  [[nodiscard]] bool succeeded() const { return status_ == 0; }
  [[nodiscard]] bool output_ended() const { return output_->at_end(); }
  /// "exited with status 3", "was killed by signal 9" or "is still running".
  [[nodiscard]] std::string fate() const;

 private:
  void reap();

  pid_t pid_ = -1;
  std::optional<int> status_;
  std::optional<Stream> input_;
  std::optional<Stream> output_;
  std::optional<Stream> errors_;
  EventLoop::Watch exit_;
};

}  // namespace sandproof
