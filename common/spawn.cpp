#include "common/spawn.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <span>

#include "common/unique_fd.h"

namespace common {
namespace {

/// Moves each descriptor to its index, and `report` out of their way.
bool place_descriptors(std::span<int> descriptors, int& report) {
  const int count = static_cast<int>(descriptors.size());
  report = ::fcntl(report, F_DUPFD_CLOEXEC, count);
  for (int& fd : descriptors) {
    const int source = fd == kNullDevice ? ::open("/dev/null", O_RDWR | O_CLOEXEC) : fd;
    fd = ::fcntl(source, F_DUPFD_CLOEXEC, count);
    if (fd < 0 && errno != EBADF) {
      return false;
    }
  }
  for (int place = 0; place < count; ++place) {
    if (descriptors[place] < 0) {
      ::close(place);  // A standard stream that this process was started without.
    } else if (::dup2(descriptors[place], place) < 0) {
      return false;
    }
  }
  ::close_range(count, ~0U, CLOSE_RANGE_CLOEXEC);
  return true;
}

/// Reads what is there without waiting. False at the end of the output.
bool take_available(int output, std::string& text, size_t limit) {
  std::array<char, 16384> bytes;
  ssize_t count = -1;
  while (text.size() <= limit && (count = ::read(output, bytes.data(), bytes.size())) > 0) {
    text.append(bytes.data(), count);
  }
  return count != 0;
}

UniqueFd watch_process(pid_t pid) {
  return UniqueFd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
}

bool has_ended(pid_t child) {
  siginfo_t ended{};
  return ::waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid != 0;
}

}  // namespace

Child::~Child() {
  signal(SIGKILL);
  wait();
}

void Child::signal(int number) const {
  if (pid_ > 0) {
    ::kill(pid_, number);
  }
}

std::optional<int> Child::reap(int options) {
  int status = 0;
  rusage used{};
  if (pid_ <= 0 || TEMP_FAILURE_RETRY(::wait4(pid_, &status, options, &used)) != pid_) {
    return std::nullopt;
  }
  cpu_time_ = std::chrono::seconds(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
              std::chrono::milliseconds((used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000);
  pid_ = 0;
  return exit_code_of(status);
}

std::optional<int> Child::try_reap() { return reap(WNOHANG); }

int Child::wait() { return reap(0).value_or(-1); }

void Child::terminate(std::chrono::milliseconds grace) {
  signal(SIGTERM);
  await_end(grace);
}

void Child::await_end(std::chrono::milliseconds patience) const {
  if (const UniqueFd process = watch_process(pid_)) {
    pollfd ended{.fd = process.get(), .events = POLLIN};
    ::poll(&ended, 1, static_cast<int>(patience.count()));
  }
}

Child spawn(const Command& command) {
  const auto words = c_strings(command.words);
  const auto variables = command.variables ? c_strings(*command.variables) : std::vector<char*>();
  std::vector<int> descriptors = command.descriptors;
  const pid_t parent = ::getpid();
  Pipe failure;
  Child child(check(::fork(), "start " + command.words.at(0)));
  if (child.pid() == 0) {
    int report = failure.writer.get();
    reset_signals();
    // A parent outside the child's PID namespace shows as 0.
    if ((command.outlives_parent || ::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
         ::getppid() == parent || ::getppid() == 0) &&
        (!command.leads_process_group || ::setpgid(0, 0) == 0) &&
        (command.directory.empty() || ::chdir(command.directory.c_str()) == 0) &&
        place_descriptors(descriptors, report) && (!command.prepare || command.prepare())) {
      ::execve(words.front(), words.data(), command.variables ? variables.data() : environ);
    }
    const int error_number = errno;
    ::_exit(::write(report, &error_number, sizeof error_number) > 0 ? 127 : 126);
  }
  failure.writer.reset();
  int error_number = 0;
  if (TEMP_FAILURE_RETRY(::read(failure.reader.get(), &error_number, sizeof error_number)) > 0) {
    throw SystemError("run " + command.words.front(), error_number);
  }
  return child;
}

Finished run_to_end(Command command, size_t most_output, std::chrono::milliseconds patience) {
  using Clock = std::chrono::steady_clock;
  std::signal(SIGCHLD, SIG_DFL);
  Pipe output;
  command.descriptors.at(STDOUT_FILENO) = output.writer.get();
  Child child = spawn(command);
  output.writer.reset();
  ::fcntl(output.reader.get(), F_SETFL, O_NONBLOCK);
  const UniqueFd process = watch_process(child.pid());
  std::array<pollfd, 2> watched{{{output.reader.get(), POLLIN}, {process.get(), POLLIN}}};
  Finished finished;
  bool ended = false;
  // The command's end counts, not the pipe's: a daemon that it starts may keep that open.
  for (const auto deadline = Clock::now() + patience;
       !ended && finished.output.size() <= most_output && Clock::now() < deadline;) {
    ::poll(watched.data(), watched.size(), 20);
    ended = has_ended(child.pid());
    if (!take_available(output.reader.get(), finished.output, most_output)) {
      watched[0].fd = -1;
    }
  }
  if (command.leads_process_group) {
    ::kill(-child.pid(), SIGKILL);  // It is not reaped yet, so the group is still its own.
  }
  if (ended && finished.output.size() <= most_output) {
    finished.status = child.wait();
  }
  return finished;
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

void reset_signals() {
  for (int number = 1; number < NSIG; ++number) {
    std::signal(number, SIG_DFL);
  }
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace common
