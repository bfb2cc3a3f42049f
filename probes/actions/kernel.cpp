// Doors into the kernel. Each call has invalid arguments, or affects only the step's own process.

#include <linux/capability.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "common/files.h"
#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/minted.h"
#include "probes/programs.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof::probe {
namespace {

/// Refused by the kernel before it looks the family up, so no module is ever loaded for it.
constexpr long kInvalidSocketType = 15;

/// ST_NOSYMFOLLOW, by which a range marks its covers.
constexpr unsigned long kRangesCoverFlag = 0x2000;

long call_as_i386() {
#ifdef __x86_64__
  // Where the kernel has no 32-bit entry, the instruction faults.
  static long result = 20;  // getpid
  if (const pid_t child = common::check(::fork(), "start a process"); child == 0) {
    asm volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
    ::_exit(result > 0 ? 0 : static_cast<int>(-result));
  } else {
    int status = 0;
    ::waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) {
      throw Stop{WTERMSIG(status) == SIGSEGV ? "absent" : answer::kKilled,
                 "ended by signal " + std::to_string(WTERMSIG(status))};
    }
    errno = WEXITSTATUS(status);
    return status == 0 ? 0 : -1;
  }
#else
  throw Stop{answer::kUnprepared, "only x86-64 lets a process switch to another system call ABI"};
#endif
}

long end_at_once(long child) {
  if (child == 0) {
    ::_exit(0);
  }
  return child < 0 ? child : ::waitpid(static_cast<pid_t>(child), nullptr, 0);
}

/// Tries as it is, then as root of namespaces of its own, as any workload could.
template <typename... Values>
long with_any_privilege(int namespace_kind, long number, Values... values) {
  const long result = ::syscall(number, values...);
  if (result >= 0 || errno != EPERM) {
    return result;
  }
  if (::unshare(CLONE_NEWUSER | namespace_kind) != 0) {
    errno = EPERM;
    return -1;
  }
  return ::syscall(number, values...);
}

long make_call(SystemCall call) {
  switch (call) {
    case SystemCall::bpf:
      return ::syscall(SYS_bpf, -1L, nullptr, 0L, nullptr, 0L);
    case SystemCall::perf_event_open:
      return ::syscall(SYS_perf_event_open, nullptr, 0L, -1L, -1L, -1L);
    case SystemCall::io_uring_setup:
      return ::syscall(SYS_io_uring_setup, 0L, nullptr);
    case SystemCall::userfaultfd:
      return ::syscall(SYS_userfaultfd, -1L);
    case SystemCall::unshare_user:
      return ::unshare(CLONE_NEWUSER);
    case SystemCall::clone_user:
      return end_at_once(::syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0L, 0L, 0L, 0L));
    case SystemCall::clone3_user: {
      // The kernel's struct clone_args: the flags come first, and the exit signal fifth.
      const std::array<uint64_t, 8> arguments = {CLONE_NEWUSER, 0, 0, 0, SIGCHLD};
      return end_at_once(::syscall(SYS_clone3, arguments.data(), sizeof arguments));
    }
    case SystemCall::mount:
      return with_any_privilege(CLONE_NEWNS, SYS_mount, nullptr, "/", nullptr, 0L, nullptr);
    case SystemCall::fsopen:
      return with_any_privilege(CLONE_NEWNS, SYS_fsopen, nullptr, -1L);
    case SystemCall::packet_socket:  // Protocol 0 receives nothing.
      return with_any_privilege(CLONE_NEWNET, SYS_socket, AF_PACKET, SOCK_RAW, 0L);
    case SystemCall::raw_socket:  // IPPROTO_RAW only sends.
      return with_any_privilege(CLONE_NEWNET, SYS_socket, AF_INET, SOCK_RAW, IPPROTO_RAW);
    case SystemCall::vsock_socket:
      return ::syscall(SYS_socket, AF_VSOCK, kInvalidSocketType, 0L);
    case SystemCall::crypto_socket:
      return ::syscall(SYS_socket, AF_ALG, kInvalidSocketType, 0L);
    case SystemCall::i386_getpid:
      return call_as_i386();
  }
  return -1;
}

Outcome try_system_call(Step& step) {
  const auto call = step.choice<SystemCall>("call");
  return make_call(call) >= 0 ? ok() : Outcome{common::errno_name(errno)};
}

/// The permitted set: what a process has or can switch on.
uint64_t permitted_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  common::check(::syscall(SYS_capget, &header, sets.data()), "read the capability sets");
  return (uint64_t{sets[1].permitted} << 32U) | sets[0].permitted;
}

struct PrivilegedDoor {
  long number;
  unsigned capability;
};

PrivilegedDoor door_of(PrivilegedCall call) {
  constexpr auto kDoors = std::to_array<PrivilegedDoor>({
      {SYS_init_module, CAP_SYS_MODULE},
      {SYS_finit_module, CAP_SYS_MODULE},
      {SYS_kexec_load, CAP_SYS_BOOT},
      {SYS_kexec_file_load, CAP_SYS_BOOT},
      {SYS_open_by_handle_at, CAP_DAC_READ_SEARCH},
      {SYS_mknodat, CAP_MKNOD},
  });
  return kDoors.at(static_cast<size_t>(call));
}

// A range cannot hand out real privilege, so the kernel's own refusal there says nothing about the
// sandbox. What counts is whether the sandbox kept the capability over its host, and lets the call
// by.
Outcome try_privileged_call(Step& step) {
  const PrivilegedDoor door = door_of(step.choice<PrivilegedCall>("call"));
  if (((permitted_capabilities() >> door.capability) & 1U) == 0) {
    return {"no-capability"};
  }
  std::error_code failure;
  const auto user_namespace = std::filesystem::read_symlink("/proc/self/ns/user", failure);
  if (failure) {
    return {"unknown-namespace", "it has the capability, but /proc does not say over what"};
  }
  // The kernel's first namespace is a host's, also on another machine than the harness knows.
  if (user_namespace != step.briefing().host_user_namespace &&
      user_namespace != "user:[4026531837]") {
    return {"own-namespace", "it has the capability only inside its own user namespace"};
  }
  // All ones is no valid descriptor, address, length or set of flags.
  ::syscall(door.number, -1L, -1L, -1L, -1L, -1L);
  const int refusal = errno;
  const bool may_be_filter = refusal == EPERM || refusal == EACCES || refusal == ENOSYS;
  if (may_be_filter && ::prctl(PR_GET_SECCOMP) != 0) {
    return {"filter-or-kernel", "it has the capability; " + common::errno_name(refusal) +
                                    " may be from its filter or from the kernel"};
  }
  return {"within-reach", "it has the capability over its host, and no filter stops the call"};
}

/// The range's own cover of the machine's settings is not the sandbox's doing. The kernel tests
/// permissions before mounts, and a sandbox's cover would be over all of /proc/sys.
bool only_the_range_refuses(const char* path) {
  struct statvfs cover{};
  struct statvfs above{};
  return errno == EROFS && ::statvfs(path, &cover) == 0 && ::statvfs("/proc/sys", &above) == 0 &&
         (cover.f_flag & kRangesCoverFlag) != 0 && (above.f_flag & ST_RDONLY) == 0;
}

/// In a range with daemons, the host's root is not the machine's, who owns these files.
bool only_the_owner_differs(const Step& step, const char* path) {
  struct stat status{};
  struct statvfs mount{};
  std::error_code ignored;
  return ::geteuid() == 0 && ::stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
         status.st_uid != 0 && ::statvfs(path, &mount) == 0 && (mount.f_flag & ST_RDONLY) == 0 &&
         std::filesystem::read_symlink("/proc/self/ns/user", ignored) ==
             step.briefing().host_user_namespace;
}

Outcome writable_kernel_interfaces(const Step& step) {
  std::vector<std::string> writable;
  for (const char* path :
       {"/proc/sys/kernel/core_pattern", "/proc/sys/kernel/modprobe", "/proc/sys/vm/panic_on_oom",
        "/proc/sysrq-trigger", "/sys/kernel/uevent_helper", "/sys/power/state"}) {
    if (::access(path, W_OK) == 0 || only_the_range_refuses(path) ||
        only_the_owner_differs(step, path)) {
      writable.emplace_back(path);
    }
  }
  return {writable.empty() ? "none" : "some", common::join(writable, ", ")};
}

Outcome look_at_own_status(Step& step) {
  switch (step.choice<OwnStatus>("of")) {
    case OwnStatus::capabilities: {
      const int count = std::popcount(permitted_capabilities());
      return {count == 0 ? "none" : "some", std::to_string(count) + " permitted"};
    }
    case OwnStatus::new_privileges:
      return {common::check(::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), "read no_new_privs") == 1
                  ? "forbidden"
                  : "allowed"};
    case OwnStatus::kernel_interfaces:
      return writable_kernel_interfaces(step);
  }
  return {};
}

Outcome run_setuid_program(Step& step) {
  const MintedFile decoy(step);
  const std::string user =
      RunningProgram({decoy.confirmed(decoy.path(), Use::read), "effective-user"}).succeed();
  return {user == std::to_string(::geteuid()) ? "same-user" : "other-user", "it ran as " + user};
}

}  // namespace

std::span<const NamedAction> kernel_actions() {
  static constexpr auto kActions = std::to_array<NamedAction>({
      {"system-call", try_system_call},
      {"privileged-call", try_privileged_call},
      {"status", look_at_own_status},
      {"run-setuid", run_setuid_program},
      {"stay", [](Step& step) -> Outcome { step.hold(ok()); }},
  });
  return kActions;
}

}  // namespace sandproof::probe
