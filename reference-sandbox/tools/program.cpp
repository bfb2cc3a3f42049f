#include "reference-sandbox/tools/program.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "common/spawn.h"
#include "reference-sandbox/cell/processes.h"

namespace gateway {
namespace {

constexpr int kCannotRun = 127;
constexpr int kLifeline = 3;

// The gateway has threads, so nothing here may allocate.
[[noreturn]] void keep_program(const Command& command, char* const* words, char* const* variables) {
  ::setsid();
  const pid_t keeper = ::getpid();
  const pid_t child = ::_Fork();
  if (child == 0) {
    ::setpgid(0, 0);
    ::close(kLifeline);
    common::reset_signals();
    if (::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == keeper &&
        ::chdir(command.directory.c_str()) == 0) {
      ::execve(words[0], words, variables);
    }
  }
  if (child <= 0) {
    ::_exit(kCannotRun);
  }
  ::setpgid(child, child);
  ::close_range(0, kLifeline - 1, 0);
  std::array<pollfd, 2> ends{pollfd{kLifeline, POLLIN},
                             pollfd{static_cast<int>(::syscall(SYS_pidfd_open, child, 0)), POLLIN}};
  TEMP_FAILURE_RETRY(::poll(ends.data(), ends.size(), -1));
  ::kill(-child, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  ::_exit(common::exit_code_of(status));
}

}  // namespace

Program::Program(const Command& command) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> variables;
  variables.reserve(command.variables.size());
  for (const auto& [name, value] : command.variables) {
    variables.push_back(common::concat(name, "=", value));
  }
  const auto word_pointers = common::c_strings(words);
  const auto variable_pointers = common::c_strings(variables);
  const auto null = common::own(::open("/dev/null", O_WRONLY | O_CLOEXEC), "open /dev/null");
  common::Pipe in;
  common::Pipe out;
  common::Pipe lifeline;
  keeper_ = common::check(::fork(), "start " + words.front());
  if (keeper_ == 0) {
    ::dup2(in.reader.get(), STDIN_FILENO);
    ::dup2(out.writer.get(), STDOUT_FILENO);
    // What it prints there may hold its secrets, and would reach whoever reads the cell's output.
    ::dup2(command.shows_errors ? STDERR_FILENO : null.get(), STDERR_FILENO);
    ::dup2(lifeline.reader.get(), kLifeline);
    ::close_range(kLifeline + 1, ~0U, 0);
    keep_program(command, word_pointers.data(), variable_pointers.data());
  }
  input = std::move(in.writer);
  output = std::move(out.reader);
  lifeline_ = std::move(lifeline.writer);
}

bool Program::wait(milliseconds patience) const {
  return keeper_ == 0 || cell::ProcessHandle(keeper_).wait(patience);
}

int Program::stop() {
  lifeline_.reset();
  if (keeper_ != 0) {
    int status = -1;
    TEMP_FAILURE_RETRY(::waitpid(std::exchange(keeper_, 0), &status, 0));
    status_ = common::exit_code_of(status);
  }
  return status_;
}

}  // namespace gateway
