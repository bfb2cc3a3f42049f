#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "common/spawn.h"
#include "reference-sandbox/cell/channel.h"

namespace service {

/// Does the one job for which a confined service still needs the operator's rights, such as running
/// a program that the policy names. It is a process that is forked before the service confines
/// itself or starts a thread, and ends with this object. Any thread may ask.
class HostHelper {
 public:
  /// Runs in a process group of its own, with no descriptor but `input` and the standard ones.
  /// Whatever it is given may come from a service that has been taken over.
  using Job = std::function<std::string(const std::string& text, int input)>;

  /// Its process group is killed when the job is done, or when this object ends.
  class Request {
   public:
    explicit Request(cell::Channel line) : line_(std::move(line)) {}
    /// Whether it is done within that time.
    [[nodiscard]] bool wait(std::chrono::milliseconds patience) const;
    /// What the job returned. Throws what it threw, as an Error.
    [[nodiscard]] std::string answer() const;

   private:
    cell::Channel line_;
  };

  explicit HostHelper(const Job& job);

  [[nodiscard]] Request start(std::string_view text, int input = STDIN_FILENO) const;

 private:
  cell::Channel line_;
};

/// Has the kernel send `signal` to `owner` (a process, or if negative a group) once the other end
/// of `line` closes. Unlike a parent's death, this works across a change of identity.
bool signal_at_hangup(int line, pid_t owner, int signal);

/// Runs a command to its end and returns its output. Throws unless it exits with 0 in time.
std::string output_of(common::Command command, int input, size_t most_output,
                      std::chrono::milliseconds patience);

/// Ready to be read from its start.
common::UniqueFd memory_file(std::string_view contents);

}  // namespace service
