#include "reference-sandbox/cell/proxy_process.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <cerrno>
#include <csignal>

#include "common/files.h"

namespace cell {
namespace {

constexpr int kProxyPatienceInMilliseconds = 10000;
constexpr std::chrono::milliseconds kProxyGrace{200};
constexpr size_t kLargestBundle = size_t{16} * 1024 * 1024;

[[noreturn]] void exec_proxy(std::vector<std::string> words, std::array<int, 3> kept,
                             pid_t launcher) {
  if (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != launcher) {
    ::_exit(kOwnFailure);
  }
  ::setsid();  // Ctrl-C is for the workload, which may need the network to finish.
  reset_signals();
  const int null = ::open("/dev/null", O_RDWR);
  ::dup2(null, STDIN_FILENO);
  ::dup2(null, STDOUT_FILENO);
  ::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
  for (const int fd : kept) {
    ::fcntl(fd, F_SETFD, 0);
  }
  std::array<char*, 1> no_variables{};
  ::execve(words.front().c_str(), c_strings(words).data(), no_variables.data());
  ::_exit(kOwnFailure);
}

std::string await_trust_bundle(int ready, const std::string& program) {
  constexpr std::string_view kReady = "ready\n";
  std::string text;
  std::array<char, 16384> bytes;
  for (ssize_t count = 1; count > 0 && text.size() <= kLargestBundle;) {
    pollfd readable{.fd = ready, .events = POLLIN};
    if (::poll(&readable, 1, kProxyPatienceInMilliseconds) != 1) {
      throw common::Error(program + " was not ready after 10 s, so the command was not run");
    }
    count = common::check(::read(ready, bytes.data(), bytes.size()), "hear from " + program);
    text.append(bytes.data(), count);
  }
  if (text != kReady && !text.ends_with("\nready\n")) {
    throw common::Error(program + " did not start, so the command was not run");
  }
  text.resize(text.size() - kReady.size());
  return text;
}

}  // namespace

ProxyProcess::ProxyProcess(const ProxyPlan& plan, common::UniqueFd listener) {
  const std::string program = common::program_directory() / plan.program;
  if (::access(program.c_str(), X_OK) != 0) {
    throw common::SystemError(
        "run " + program, errno,
        "A policy with a [network] table needs it installed beside sandcell.");
  }
  const auto policy = common::own(::memfd_create("policy", MFD_CLOEXEC), "create a memory file");
  common::write_all(policy.get(), plan.policy_text);
  ::lseek(policy.get(), 0, SEEK_SET);
  common::Pipe ready;

  std::vector<std::string> words{program};
  words.insert(words.end(), plan.extra_arguments.begin(), plan.extra_arguments.end());
  words.insert(words.end(), {"--policy-fd", std::to_string(policy.get()), "--policy-name",
                             plan.policy_name, "--listen-fd", std::to_string(listener.get()),
                             "--ready-fd", std::to_string(ready.writer.get())});
  const pid_t launcher = ::getpid();
  const pid_t pid = common::check(::fork(), "start " + plan.program);
  if (pid == 0) {
    exec_proxy(std::move(words), {policy.get(), listener.get(), ready.writer.get()}, launcher);
  }
  process_ = Child(pid);
  listener.reset();
  ready.writer.reset();
  trust_bundle_ = await_trust_bundle(ready.reader.get(), plan.program);
}

ProxyProcess::~ProxyProcess() { process_.terminate(kProxyGrace); }

}  // namespace cell
