#include "harness/hosts/range/range.h"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "common/keyring.h"
#include "harness/core/system/process_table.h"
#include "harness/hosts/range/user_namespace.h"

namespace sandproof {
namespace {

volatile pid_t running_init = 0;

/// The end of process 1 ends all others, but it lingers until our own children are reaped.
void empty_the_range() {
  if (running_init > 0) {
    ::kill(running_init, SIGKILL);
    running_init = 0;
  }
  while (::wait(nullptr) > 0 || errno == EINTR) {
  }
}

void raise_loopback() {
  const auto socket = common::own(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "make a socket");
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, 2);
  loopback.ifr_flags = IFF_UP;
  common::check(::ioctl(socket.get(), SIOCSIFFLAGS, &loopback), "bring up the range's loopback");
}

}  // namespace

bool join_own_keyring() {
  if (::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) >= 0) {
    return true;
  }
  // If the call is out of reach, so is the operator's keyring. Any other failure would share it.
  if (errno != ENOSYS && errno != EPERM) {
    common::throw_errno("give the range a keyring of its own");
  }
  return false;
}

Range::Range(EventLoop& loop, const RootPlan& plan, const std::vector<OwnedCgroup>& cgroups,
             const std::filesystem::path& probe, Seal seal)
    : seal_(seal) {
  constexpr int kKinds = CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
  join_cgroups(cgroups);
  HostEntries entries;
  if (plan.is_shifted) {
    const common::UniqueFd shifted = make_shifted_user_namespace();
    hand_over_cgroups(cgroups, kShiftedRoot);
    common::check(::unshare(CLONE_NEWNS), "create a mount namespace as real root");
    freeze_host_mounts();
    entries = open_host_entries(plan.exposed);
    stage_host_entries(entries, shifted.get());
    join_user_namespace(shifted.get());
    common::check(::unshare(kKinds), "create the range's namespaces");
    reopen_staged(entries);
  } else if (seal.user_namespace) {
    enter_user_namespace(CLONE_NEWNS);
    freeze_host_mounts();
    enter_user_namespace(kKinds);
  } else {
    common::check(::unshare(CLONE_NEWNS), "create a mount namespace as real root");
    freeze_host_mounts();
    lock_mounts_as_root();
    common::check(::unshare(kKinds), "create namespaces as real root");
  }
  user_namespace = std::filesystem::read_symlink("/proc/self/ns/user");
  is_sealed = seal.is_whole();
  is_local = true;
  has_keyring = join_own_keyring();
  common::check(::sethostname("range", 5), "name the range");
  raise_loopback();

  if (!plan.is_shifted) {
    entries = open_host_entries(plan.exposed);
  }
  // Opened before the tree is built, which may cover its path. A shifted root sees only the tree's.
  common::UniqueFd program(plan.is_shifted ? -1 : ::open(probe.c_str(), O_PATH | O_CLOEXEC));
  const std::filesystem::path tree = build_root_tree(plan, entries);
  if (!program) {
    program = common::own(::open((tree / probe.relative_path()).c_str(), O_PATH | O_CLOEXEC),
                          "open " + probe.native());
  }
  mount_cgroups(cgroups, tree / "sys/fs/cgroup");
  start_first_process(loop, program.get(), tree / "proc");
  if (seal.is_whole() && ::geteuid() == 0 && !plan.is_shifted) {
    cover_kernel_settings(tree);
  }
  pivot_into(tree);
}

void Range::start_first_process(EventLoop& loop, int program, const std::filesystem::path& proc) {
  ChildSetup setup{.argv = {"/proc/self/fd/" + std::to_string(program), "init"},
                   .descriptors = {program}};
  if (!seal_.pid_namespace) {
    common::check(::mount("/proc", proc.c_str(), nullptr, MS_BIND | MS_REC, nullptr),
                  "show /proc in the range");
    init_ = std::make_unique<ChildProcess>(loop, setup, BytesHandler(), BytesHandler());
    first_process = "/proc/" + std::to_string(init_->pid());
    // The range can see its supervisor here, but must not read it.
    common::check(::prctl(PR_SET_DUMPABLE, 0), "close the supervisor's memory");
    set_process_source([reaper = ::getppid()] { return descendants_of(reaper); });
    return;
  }
  common::check(::unshare(CLONE_NEWPID), "create a PID namespace");
  setup.before_exec = [&proc] {
    return ::mount("proc", proc.c_str(), "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0;
  };
  try {
    init_ = std::make_unique<ChildProcess>(loop, setup, BytesHandler(), BytesHandler());
  } catch (const common::SystemError& error) {
    throw common::SystemError("mount /proc and start the range's first process",
                              error.error_number());
  }
  running_init = init_->pid();
  ::signal(SIGTERM, [](int) {
    empty_the_range();
    ::_exit(1);
  });
}

Range::~Range() {
  if (init_->exited()) {
    running_init = 0;
  }
  init_->signal(SIGKILL);
  // Reaps every child but process 1, which its owner reaps next.
  siginfo_t next{};
  while (::waitid(P_ALL, 0, &next, WEXITED | WNOWAIT) == 0 && next.si_pid != init_->pid()) {
    ::waitpid(next.si_pid, nullptr, 0);
  }
  running_init = 0;
}

}  // namespace sandproof
