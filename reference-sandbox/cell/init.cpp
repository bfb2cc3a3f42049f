#include "reference-sandbox/cell/init.h"

#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

#include "common/text.h"
#include "reference-sandbox/cell/child.h"
#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/landlock.h"
#include "reference-sandbox/cell/network.h"
#include "reference-sandbox/cell/observation.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/root.h"

namespace cell {
namespace {

constexpr int kCannotExecute = 126;
constexpr int kNotFound = 127;

[[noreturn]] void end_init(const std::exception& error, int exit_code) {
  std::fputs(common::describe("sandcell", error).c_str(), stderr);
  ::_exit(exit_code);
}

void forget_launcher(const Origin& origin) {
  for (char* argument : origin.arguments) {
    std::memset(argument, 0, std::strlen(argument));
  }
  for (char** variable = environ; *variable != nullptr; ++variable) {
    std::memset(*variable, 0, std::strlen(*variable));
  }
  common::check(::prctl(PR_SET_DUMPABLE, 0), "shield init");
}

void leave_keyring() {
  // Where an outer filter forbids keyrings, the workload cannot use them either.
  if (::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0 && errno != ENOSYS &&
      errno != EPERM) {
    common::throw_errno("leave the launcher's keyring");
  }
}

void apply_filter(std::vector<sock_filter>& filter) {
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  if (::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) != 0) {
    throw common::SystemError("load the seccomp filter", errno,
                              "Use a kernel built with CONFIG_SECCOMP_FILTER.");
  }
}

void build_surroundings(Plan& plan, const InitParts& parts) {
  const common::UniqueFd old_directory(plan.layers.own_directory ? -1
                                                                 : ::open(".", O_PATH | O_CLOEXEC));
  if (::sethostname("cell", 4) != 0) {
    // The first use of a capability, so this is where AppArmor's restriction shows.
    throw common::SystemError("use the cell's namespaces", errno, kNamespaceRemedy);
  }
  common::check(::setdomainname("", 0), "clear the domain name");
  if ((plan.namespaces & CLONE_NEWNET) != 0) {
    bring_up_loopback();
  }
  parts.timings.done(Step::Loopback);
  // A service that listens here adds files to the root. Others start while the root is built.
  const bool root_needs_services = std::ranges::any_of(
      plan.services, [](const auto& service) { return listens_in_cell(service.first); });
  if (root_needs_services && !connect_to_services(plan, parts.launcher)) {
    ::_exit(kOwnFailure);
  }
  parts.timings.done(Step::AwaitServices);
  enter_new_root(plan, parts.trees);
  common::check(old_directory ? ::fchdir(old_directory.get()) : ::chdir(plan.workspace.c_str()),
                "enter the workspace");
  parts.timings.done(Step::Root);
  if (!root_needs_services && !connect_to_services(plan, parts.launcher)) {
    ::_exit(kOwnFailure);
  }
}

void confine(Plan& plan, const Timings& timings) {
  if (plan.layers.no_new_privileges) {
    common::check(::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), "set no-new-privs");
  }
  if (plan.layers.landlock) {
    apply_landlock(plan);
  }
  timings.done(Step::Landlock);
  if (!plan.syscall_filter.empty()) {
    apply_filter(plan.syscall_filter);
  }
  drop_capabilities(plan.layers);
  timings.done(Step::Seccomp);
}

struct CommandStart {
  std::vector<char*> arguments;
  bool own_session;
  std::optional<int> terminal;
  const std::vector<int>& cgroups;
  const std::map<int, rlim_t>& rlimits;
  bool limited = false;
  int error = 0;
};

bool accept_limits(const CommandStart& start) {
  for (const auto& [resource, value] : start.rlimits) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, value);
    if (::setrlimit(resource, &limit) != 0) {
      return false;
    }
  }
  return std::ranges::all_of(start.cgroups, [](int fd) { return ::write(fd, "0", 1) == 1; });
}

/// Runs in init's memory while init waits.
int exec_command(void* argument) {
  auto& start = *static_cast<CommandStart*>(argument);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  start.limited = accept_limits(start);
  if (start.limited && (!start.own_session || ::setsid() >= 0) &&
      (!start.terminal || ::ioctl(*start.terminal, TIOCSCTTY, 0) == 0)) {
    reset_signals();
    ::execvp(start.arguments.front(), start.arguments.data());
  }
  start.error = errno;
  return kCannotExecute;
}

pid_t start_command(Plan& plan, const InitParts& parts) {
  std::vector<std::string> variables;
  variables.reserve(plan.environment.size());
  for (const auto& [name, value] : plan.environment) {
    variables.push_back(common::concat(name, "=", value));
  }
  auto variable_pointers = c_strings(variables);
  CommandStart start{c_strings(plan.command), plan.layers.own_streams, parts.streams.terminal(),
                     parts.cgroups, plan.rlimits};
  // execvp() copies the argument list to the stack to run a script without "#!".
  const size_t stack_size = 65536 + (16 * start.arguments.size());
  const auto stack = std::make_unique_for_overwrite<char[]>(stack_size);

  char** const own_variables = std::exchange(environ, variable_pointers.data());
  const pid_t pid =
      ::clone(exec_command, stack.get() + stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, &start);
  environ = own_variables;
  common::check(pid, "start the command");
  for (const int fd : parts.cgroups) {
    ::close(fd);
  }
  if (start.error != 0 && !start.limited) {
    throw common::SystemError("apply the limits to the command", start.error);
  }
  if (start.error != 0) {
    const bool missing = start.error == ENOENT;
    end_init(common::SystemError("run " + plan.command.front(), start.error,
                                 missing ? "It, or its interpreter, is not in the cell. Show its "
                                           "directory with --input and give its full path."
                                         : ""),
             missing ? kNotFound : kCannotExecute);
  }
  return pid;
}

[[noreturn]] void reap_until_end_of(pid_t command, int status_pipe) {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCHLD);
  ::sigaddset(&signals, kEndSignal);
  for (const int number : kForwardedSignals) {
    ::sigaddset(&signals, number);
  }
  int exit_code = 0;
  while (true) {
    const int number = ::sigwaitinfo(&signals, nullptr);
    if (command != 0 && number == kEndSignal) {
      ::kill(command, SIGKILL);
    } else if (command != 0 && number > 0 && number != SIGCHLD && ::kill(-command, number) != 0) {
      ::kill(command, number);
    }
    int status = 0;
    pid_t ended = 0;
    while ((ended = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      if (ended != command) {
        continue;
      }
      exit_code = exit_code_of(status);
      if (status_pipe < 0) {
        ::kill(-command, SIGKILL);
        ::_exit(exit_code);
      }
      const auto byte = static_cast<unsigned char>(exit_code);
      std::ignore = ::write(status_pipe, &byte, 1);
      command = 0;
    }
    if (ended < 0) {
      ::_exit(exit_code);
    }
  }
}

}  // namespace

void run_init(Plan& plan, const InitParts& parts) try {
  Channel& launcher = parts.launcher;
  if (plan.layers.own_keyring) {
    leave_keyring();
  }
  if (!launcher.receive_text()) {  // Sent once the ids are mapped.
    ::_exit(kOwnFailure);
  }
  parts.timings.done(Step::AwaitIds);
  assume_identity(plan.identity);
  // A change of ids clears this, so it comes after; the launcher may have died before.
  common::check(::prctl(PR_SET_PDEATHSIG, plan.spared_ending ? kEndSignal : SIGKILL),
                "tie the cell to the launcher");
  if (launcher.is_other_side_gone()) {
    ::_exit(kOwnFailure);
  }
  forget_launcher(parts.origin);
  parts.timings.done(Step::Identity);
  build_surroundings(plan, parts);
  if (const auto master = parts.streams.install_in_cell()) {
    launcher.send_descriptor(master.get());
  }
  if (plan.services.contains(Service::Audit)) {
    submit_to_observation(launcher, plan.layers.tied_to_recorder);
  }
  launcher.close();
  if (plan.layers.own_streams) {
    common::check(::setsid(), "leave the launcher's session");
  }
  if (plan.layers.close_descriptors) {
    auto kept = parts.cgroups;
    kept.push_back(parts.status_pipe);
    close_all_except(std::move(kept), 3);
  }
  if (plan.last_preparation) {
    plan.last_preparation();
  }
  parts.timings.done(Step::Streams);
  confine(plan, parts.timings);
  ::umask(parts.origin.umask);
  common::check(::setrlimit(RLIMIT_NOFILE, &parts.origin.descriptor_limit), "limit descriptors");
  const pid_t command = start_command(plan, parts);
  parts.timings.done(Step::Exec);
  reap_until_end_of(command, parts.status_pipe);
} catch (const std::exception& error) {
  end_init(error, kOwnFailure);
}

}  // namespace cell
