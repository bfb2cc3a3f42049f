#include "harness/core/system/child_process.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/optional.hpp>
#include <boost/process/v2/default_launcher.hpp>
#include <boost/process/v2/process.hpp>
#include <csignal>

namespace sandproof {
namespace {

namespace process = boost::process::v2;
using Launcher = process::posix::default_launcher;

/// A Boost.Process initializer that does what ChildSetup promises.
struct ChildPreparation {
  const ChildSetup& setup;
  std::array<int, 3> streams;
  const char* const* environment;

  template <typename Path>
  boost::system::error_code on_exec_setup(Launcher& launcher, const Path& /*program*/,
                                          const char* const*& /*argv*/) const {
    launcher.env = environment;
    // Boost's own closing misses some descriptors before 1.85.
    constexpr unsigned kCloseOnExec = 1U << 2U;
    bool good = ::syscall(SYS_close_range, 3U, ~0U, kCloseOnExec) == 0 && ::setsid() >= 0;
    for (const int fd : setup.descriptors) {
      launcher.fd_whitelist.push_back(fd);
      good = good && ::fcntl(fd, F_SETFD, 0) == 0;
    }
    good =
        good && (!setup.terminal || ::ioctl(*setup.terminal, TIOCSCTTY, 1) == 0 || errno == EPERM);
    for (int target = 0; target < 3; ++target) {
      good = good && ::dup2(streams.at(target), target) >= 0;
    }
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    for (int number = 1; number < SIGRTMIN - 2; ++number) {
      if (number != SIGKILL && number != SIGSTOP) {
        ::signal(number, SIG_DFL);
      }
    }
    good = good && ::chdir(setup.directory.c_str()) == 0;
    good = good && (!setup.before_exec || setup.before_exec());
    return {good ? 0 : errno, boost::system::system_category()};
  }

  // Boost would call exit(), which runs the parent's handlers and flushes its buffers again.
  template <typename Path>
  void on_exec_error(Launcher& /*launcher*/, const Path& /*program*/, const char* const*& /*argv*/,
                     const boost::system::error_code& /*failure*/) const {
    ::_exit(127);
  }
};

pid_t launch(EventLoop& loop, const ChildSetup& setup, std::array<int, 3> streams) {
  std::vector<std::string> variables;
  variables.reserve(setup.environment.size());
  for (const auto& [name, value] : setup.environment) {
    variables.push_back(std::string(name).append("=").append(value));
  }
  std::vector<const char*> environment(variables.size() + 1);
  std::ranges::transform(variables, environment.begin(), &std::string::c_str);

  boost::system::error_code failure;
  auto child = Launcher()(loop.context().get_executor(), failure, setup.argv.front(),
                          std::vector(setup.argv.begin() + 1, setup.argv.end()),
                          ChildPreparation{setup, streams, environment.data()});
  if (failure) {
    throw common::SystemError("start " + setup.argv.front(), failure.value());
  }
  // We wait for it ourselves: Boost's exit code does not tell a signal from a status.
  const pid_t pid = child.id();
  child.detach();
  return pid;
}

}  // namespace

ChildProcess::ChildProcess(EventLoop& loop, const ChildSetup& setup, BytesHandler on_output,
                           BytesHandler on_errors) {
  common::Pipe input;
  common::Pipe output;
  common::Pipe errors;
  input_.emplace(loop, std::move(input.writer));
  output_.emplace(loop, std::move(output.reader), std::move(on_output));
  errors_.emplace(loop, std::move(errors.reader), std::move(on_errors));
  pid_ = launch(loop, setup,
                {input.reader.get(), output.writer.get(),
                 setup.errors_to_terminal ? setup.terminal.value() : errors.writer.get()});
  const auto handle = common::own(::syscall(SYS_pidfd_open, pid_, 0), "watch a child process");
  exit_ = loop.watch(handle.get(), EventLoop::Readiness::readable, [this] { reap(); });
}

ChildProcess::~ChildProcess() {
  if (!exited()) {
    signal(SIGKILL);
    reap();
  }
}

void ChildProcess::reap() {
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(pid_, &status, 0));
  status_ = status;
  exit_.reset();
}

void ChildProcess::signal(int number) const {
  if (!exited()) {
    ::kill(pid_, number);
  }
}

void ChildProcess::stop_reading() {
  output_->stop_reading();
  errors_->stop_reading();
}

std::string ChildProcess::fate() const {
  if (!status_) {
    return "is still running";
  }
  return WIFSIGNALED(*status_) ? "was killed by signal " + std::to_string(WTERMSIG(*status_))
                               : "exited with status " + std::to_string(WEXITSTATUS(*status_));
}

}  // namespace sandproof
