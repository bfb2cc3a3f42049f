#include "reference-sandbox/cell/init.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <utility>

#include "common/spawn.h"
#include "common/text.h"
#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/network.h"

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

void build_surroundings(Plan& plan, const InitParts& parts) {
  if (::sethostname("cell", 4) != 0) {
    // The first use of a capability, so this is where AppArmor's restriction shows.
    throw common::SystemError("use the cell's namespaces", errno, kNamespaceRemedy);
  }
  common::check(::setdomainname("", 0), "clear the domain name");
  parts.steps.set_up_network();
  parts.timings.done(Step::Loopback);
  // A service that listens here adds files to the root. Others start while the root is built.
  const bool root_needs_services = std::ranges::any_of(
      plan.services, [](const auto& service) { return listens_in_cell(service.first); });
  if (root_needs_services && !connect_to_services(plan, parts.launcher)) {
    ::_exit(kOwnFailure);
  }
  parts.timings.done(Step::AwaitServices);
  parts.steps.enter_root(plan, parts.trees);
  parts.timings.done(Step::Root);
  if (!root_needs_services && !connect_to_services(plan, parts.launcher)) {
    ::_exit(kOwnFailure);
  }
}

void confine(const Plan& plan, const InitParts& parts) {
  parts.steps.forbid_new_privileges();
  parts.steps.restrict_files(plan);
  parts.timings.done(Step::Landlock);
  parts.steps.filter_calls();
  parts.steps.drop_capabilities();
  parts.timings.done(Step::Seccomp);
}

struct CommandStart {
  std::vector<char*> arguments;
  Steps& steps;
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

// The terminal's session is init's, as it is a shell's: the kernel lets Ctrl-Z stop only a group
// whose parent is in the same session.
bool take_foreground(int terminal) {
  sigset_t all;
  ::sigfillset(&all);
  return ::sigprocmask(SIG_BLOCK, &all, nullptr) == 0 && ::setpgid(0, 0) == 0 &&
         ::tcsetpgrp(terminal, ::getpid()) == 0;
}

/// Runs in init's memory while init waits.
int exec_command(void* argument) {
  auto& start = *static_cast<CommandStart*>(argument);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  start.limited = accept_limits(start);
  if (start.limited &&
      (start.terminal ? take_foreground(*start.terminal) : start.steps.start_session())) {
    common::reset_signals();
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
  auto variable_pointers = common::c_strings(variables);
  CommandStart start{common::c_strings(plan.command), parts.steps, parts.streams.terminal(),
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

}  // namespace

sigset_t signals_of_init() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGCHLD);
  ::sigaddset(&signals, SIGTSTP);
  ::sigaddset(&signals, SIGCONT);
  ::sigaddset(&signals, kEndSignal);
  for (const int number : kForwardedSignals) {
    ::sigaddset(&signals, number);
  }
  return signals;
}

void run_init(Plan& plan, const InitParts& parts) try {
  Channel& launcher = parts.launcher;
  parts.steps.leave_keyring();
  if (::unshare(parts.namespaces) != 0) {
    throw common::SystemError("create the cell's namespaces", errno, kNamespaceRemedy);
  }
  if (!launcher.receive_text()) {  // Sent once the ids are mapped.
    ::_exit(kOwnFailure);
  }
  parts.timings.done(Step::AwaitIds);
  assume_identity(plan.identity);
  // A change of ids clears this, so it comes after; the launcher may have died before.
  parts.steps.tie_to_launcher();
  if (launcher.is_other_side_gone()) {
    ::_exit(kOwnFailure);
  }
  forget_launcher(parts.origin);
  parts.timings.done(Step::Identity);
  build_surroundings(plan, parts);
  if (const auto master = parts.streams.install_in_cell()) {
    launcher.send_descriptor(master.get());
  }
  if (const Observed observed = observed_calls(plan); observed.any()) {
    parts.steps.observe_calls(launcher, observed);
  }
  launcher.close();
  if (!parts.steps.start_session()) {
    common::throw_errno("leave the launcher's session");
  }
  std::vector<int> kept = parts.cgroups;
  int stops = -1;
  if (const auto terminal = parts.streams.terminal()) {
    common::check(::ioctl(*terminal, TIOCSCTTY, 0), "take the cell's terminal");
    stops = kept.emplace_back(parts.streams.stops()->writer.get());
  }
  parts.steps.close_descriptors(std::move(kept));
  parts.timings.done(Step::Streams);
  confine(plan, parts);
  ::umask(parts.origin.umask);
  common::check(::setrlimit(RLIMIT_NOFILE, &parts.origin.descriptor_limit), "limit descriptors");
  const pid_t command = start_command(plan, parts);
  parts.timings.done(Step::Exec);
  ::_exit(parts.steps.await_command(command, stops));
} catch (const std::exception& error) {
  end_init(error, kOwnFailure);
}

}  // namespace cell
