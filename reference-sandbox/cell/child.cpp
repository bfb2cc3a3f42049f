#include "reference-sandbox/cell/child.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "common/files.h"
#include "common/unique_fd.h"

namespace cell {

Child::~Child() {
  if (pid_ > 0) {
    signal(SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
}

void Child::signal(int number) const {
  if (pid_ > 0) {
    ::kill(pid_, number);
  }
}

std::optional<int> Child::try_reap() {
  int status = 0;
  rusage used{};
  if (pid_ <= 0 || ::wait4(pid_, &status, WNOHANG, &used) != pid_) {
    return std::nullopt;
  }
  cpu_time_ = std::chrono::seconds(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
              std::chrono::milliseconds((used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000);
  pid_ = 0;
  return exit_code_of(status);
}

void Child::terminate(std::chrono::milliseconds grace) {
  signal(SIGTERM);
  await_end(grace);
}

void Child::await_end(std::chrono::milliseconds patience) const {
  const common::UniqueFd process(static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0)));
  if (process) {
    pollfd ended{.fd = process.get(), .events = POLLIN};
    ::poll(&ended, 1, static_cast<int>(patience.count()));
  }
}

Finished run_to_end(std::vector<std::string> words) {
  std::signal(SIGCHLD, SIG_DFL);
  const std::string program = words.front();
  common::Pipe output;
  const pid_t pid = common::check(::fork(), "start " + program);
  if (pid == 0) {
    try {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      common::check(::dup2(output.writer.get(), STDOUT_FILENO), "redirect output");
      become(std::move(words));
    } catch (const std::exception& error) {
      std::fputs(common::describe("sandcell", error).c_str(), stderr);
      ::_exit(1);
    }
  }
  output.writer.reset();
  auto text = common::read_up_to(output.reader.get(), SIZE_MAX);
  int status = -1;
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  return {exit_code_of(status), std::move(text)};
}

std::string output_of(std::vector<std::string> words) {
  const std::string program = words.front();
  Finished finished = run_to_end(std::move(words));
  if (finished.status != 0) {
    throw common::Error(program + " failed");
  }
  return std::move(finished.output);
}

void become(std::vector<std::string> words) {
  ::execv(words.front().c_str(), c_strings(words).data());
  throw common::SystemError("run " + words.front(), errno,
                            "Install all of sandcell's programs in one directory.");
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (auto& word : words) {
    pointers.push_back(word.data());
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

}  // namespace cell
