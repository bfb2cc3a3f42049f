#include "reference-sandbox/cell/steps.h"

#include <linux/keyctl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>

#include "reference-sandbox/cell/default_filter.h"
#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/init.h"
#include "reference-sandbox/cell/landlock.h"
#include "reference-sandbox/cell/network.h"
#include "reference-sandbox/cell/observation.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/root.h"
#include "reference-sandbox/cell/trail_place.h"

namespace cell {

void apply_filter(std::vector<sock_filter> filter) {
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  if (::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) != 0) {
    throw common::SystemError("load the seccomp filter", errno,
                              "Use a kernel built with CONFIG_SECCOMP_FILTER.");
  }
}

void Steps::hide_trails(Plan& plan) { keep_trails_private(plan); }

void Steps::limit_by_default(Plan& plan) { add_default_limits(plan); }

HostIdLease Steps::lease_id(Plan& plan, const std::string& runtime) { return {plan, runtime}; }

std::string Steps::claim_cgroup(const std::string& parent, const Record& record) {
  auto path = child_of(parent, "sandcell-" + record.id());
  record.note(Fact::Cgroup, path);
  return path;
}

Streams Steps::make_streams(const Identity& identity) { return Streams(identity); }

int Steps::namespaces() const {
  return CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |
         CLONE_NEWCGROUP;
}

void Steps::map_ids(pid_t init, const Identity& identity) { map_identity(init, identity); }

Outcome Steps::supervise(int signals, Supervisor::Cell cell, std::vector<Relay> relays) {
  return Supervisor(signals, cell, std::move(relays)).supervise();
}

void Steps::remove_cgroup(const std::string& path) {
  common::remove_cgroup_tree(path, std::chrono::seconds(5));
}

void Steps::leave_keyring() {
  // Where an outer filter forbids keyrings, the workload cannot use them either.
  if (::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0 && errno != ENOSYS &&
      errno != EPERM) {
    common::throw_errno("leave the launcher's keyring");
  }
}

void Steps::tie_to_launcher() {
  common::check(::prctl(PR_SET_PDEATHSIG, SIGKILL), "tie the cell to the launcher");
}

void Steps::set_up_network() { bring_up_loopback(); }

void Steps::enter_root(Plan& plan, HostTrees& trees) {
  enter_new_root(plan, trees);
  common::check(::chdir(plan.workspace.c_str()), "enter the workspace");
}

void Steps::observe_calls(const Channel& launcher, Observed observed) {
  submit_to_observation(launcher, observed);
}

bool Steps::start_session() { return ::setsid() >= 0; }

void Steps::close_descriptors(std::vector<int> kept) { close_all_except(std::move(kept), 3); }

void Steps::forbid_new_privileges() {
  common::check(::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), "set no-new-privs");
}

void Steps::restrict_files(const Plan& plan) { apply_landlock(plan); }

void Steps::filter_calls() { apply_filter(default_filter()); }

void Steps::drop_capabilities() {
  empty_bounding_set();
  clear_capabilities();
}

int Steps::await_command(pid_t command, int stops) {
  const sigset_t signals = signals_of_init();
  while (true) {
    const int number = ::sigwaitinfo(&signals, nullptr);
    if (number == SIGTSTP || number == SIGCONT) {
      ::kill(-1, number == SIGTSTP ? SIGSTOP : SIGCONT);
    } else if (number > 0 && number != SIGCHLD && number != kEndSignal &&
               ::kill(-command, number) != 0) {
      ::kill(command, number);
    }
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
      if (ended == command && WIFSTOPPED(status)) {
        std::ignore = ::write(stops, "z", 1);
      } else if (ended == command) {
        ::kill(-command, SIGKILL);
        return common::exit_code_of(status);
      }
    }
  }
}

}  // namespace cell
