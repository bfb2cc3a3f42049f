#include "reference-sandbox/service/confinement.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <memory>
#include <span>

#include "common/text.h"
#include "common/unique_fd.h"
#include "reference-sandbox/cell/paths.h"

namespace service {
namespace {

using common::check;

// The resolver rereads its files and loads its modules, and roots are read when they are needed.
// Whole directories are listed because their files get replaced, and files because they may be
// links to somewhere else.
constexpr std::array kNetworkFiles = {"/etc",
                                      "/usr",
                                      "/lib",
                                      "/lib64",
                                      "/nix/store",
                                      "/etc/resolv.conf",
                                      "/etc/hosts",
                                      "/run/systemd/resolve",
                                      "/run/NetworkManager",
                                      "/run/resolvconf",
                                      "/mnt/wsl",
                                      "/var/lib/ca-certificates"};

// A list of what is forbidden, because the resolver runs whichever modules the system names.
constexpr const char* kForbiddenCalls =
    "execve execveat fork vfork clone3 ptrace process_vm_writev pidfd_getfd pidfd_send_signal kill "
    "listen unshare setns mount bpf perf_event_open userfaultfd io_uring_setup keyctl add_key "
    "request_key truncate chmod fchmod fchmodat chown fchown lchown fchownat setxattr lsetxattr "
    "fsetxattr removexattr lremovexattr utime utimes utimensat futimesat open_by_handle_at";
/// fchmodat2, setxattrat, removexattrat and file_setattr, which libseccomp may not know by name.
constexpr std::array kNewerForbiddenCalls = {452, 463, 466, 469};
constexpr const char* kWritingCalls =
    "open creat mkdir mkdirat mknod mknodat link linkat symlink symlinkat unlink unlinkat rmdir "
    "rename renameat renameat2";

void restrict_files(const Needs& needs) {
  constexpr const char* kDoing = "confine file access";
  constexpr uint64_t kRefer = 1U << 13U;
  constexpr uint64_t kAbstractSocketsAndSignals = 3;
  constexpr uint64_t kOfFiles = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE;
  constexpr uint64_t kReading = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
  constexpr uint64_t kWriting = kReading | kOfFiles | kRefer | LANDLOCK_ACCESS_FS_MAKE_REG |
                                LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE;
  const long abi = check(
      ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION), kDoing);
  // Files (the third version adds truncation), network and scopes.
  const std::array<uint64_t, 3> handled{(kRefer << std::min(abi - 1, 2L)) - 1, 0,
                                        abi >= 6 ? kAbstractSocketsAndSignals : 0};
  const auto rules = common::own(
      ::syscall(SYS_landlock_create_ruleset, handled.data(), sizeof handled, 0), kDoing);
  const auto allow = [&](const std::string& path, uint64_t rights) {
    if (const common::UniqueFd place{::open(path.c_str(), O_PATH | O_CLOEXEC)}) {
      const bool is_directory = S_ISDIR(cell::status_of(place.get()).st_mode);
      const landlock_path_beneath_attr rule{rights & (is_directory ? handled[0] : kOfFiles),
                                            place.get()};
      check(::syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
            kDoing);
    }
  };
  for (const char* path :
       std::span(kNetworkFiles).first(needs.network ? kNetworkFiles.size() : 0)) {
    allow(path, kReading);
  }
  for (const std::string& path : needs.readable) {
    allow(path, kReading);
  }
  for (const std::string& path : needs.writable) {
    allow(path, kWriting);
  }
  check(::syscall(SYS_landlock_restrict_self, rules.get(), 0), kDoing);
}

/// Of those that it has; they become effective.
void keep_capabilities(uint32_t kept) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets{};
  check(::syscall(SYS_capget, &header, sets.data()), "read capabilities");
  kept &= sets[0].permitted;
  sets = {{{.effective = kept, .permitted = kept}}};
  check(::syscall(SYS_capset, &header, sets.data()), "drop capabilities");
}

// Even with no capability, root owns the system's files and its daemons' sockets.
void leave_root(const Needs& needs) {
  constexpr uid_t kNobody = 65534;
  const gid_t group = ::getegid();
  // These fail in a user namespace that maps only one user, whose root is not the system's.
  if (::geteuid() != 0 || ::setgroups(0, nullptr) != 0 ||
      ::setresgid(kNobody, kNobody, kNobody) != 0) {
    return;
  }
  check(::prctl(PR_SET_KEEPCAPS, 1), "give up root");
  if (::setresuid(kNobody, kNobody, kNobody) != 0 && errno != EINVAL) {
    common::throw_errno("give up root");
  }
  keep_capabilities(UINT32_MAX);
  if (needs.files_of_operator) {
    ::setfsgid(group);
    ::setfsuid(0);
  }
  // In there it has no power over the host. The call fails if the cell has none of its own.
  ::setns(needs.processes_of, CLONE_NEWUSER);
}

// A change of identity clears the signal that ends this process with its parent.
void drop_privileges(const Needs& needs) {
  int signal = 0;
  const pid_t parent = ::getppid();
  check(::prctl(PR_GET_PDEATHSIG, &signal), "stay tied to the launcher");
  leave_root(needs);
  keep_capabilities(
      (needs.private_files ? 1U << CAP_DAC_OVERRIDE : 0) |
      (needs.processes_of >= 0 ? 1U << CAP_SYS_PTRACE | 1U << CAP_DAC_READ_SEARCH : 0));
  check(::prctl(PR_SET_PDEATHSIG, signal), "stay tied to the launcher");
  if (::getppid() != parent) {
    throw common::Error("the launcher has ended");
  }
}

void restrict_system_calls(const Needs& needs) {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                      seccomp_release);
  int error = filter ? 0 : -ENOMEM;
  const auto forbid = [&](int call, auto... conditions) {
    const std::array<scmp_arg_cmp, sizeof...(conditions)> all{conditions...};
    error = error != 0 ? error
                       : seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(ENOSYS), call,
                                                all.size(), all.data());
  };
  const bool reads_processes = needs.processes_of >= 0;
  for (const std::string& name :
       common::split(common::concat(kForbiddenCalls, needs.network ? " " : " socket connect bind ",
                                    reads_processes ? kWritingCalls : "process_vm_readv"),
                     ' ')) {
    forbid(seccomp_syscall_resolve_name(name.c_str()));
  }
  for (const int call : kNewerForbiddenCalls) {
    forbid(call);
  }
  if (reads_processes) {
    forbid(SCMP_SYS(openat2));
    for (const unsigned flag : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
      forbid(SCMP_SYS(openat), scmp_arg_cmp{2, SCMP_CMP_MASKED_EQ, flag, flag});
    }
  }
  forbid(SCMP_SYS(clone), scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0});
  forbid(SCMP_SYS(ioctl), scmp_arg_cmp{1, SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI});
  error = error != 0 ? error : seccomp_load(filter.get());
  if (error != 0) {
    throw common::SystemError("filter system calls", -error);
  }
}

}  // namespace

void confine(const Needs& needs) {
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges");
  if (needs.processes_of < 0) {
    restrict_files(needs);
  }
  drop_privileges(needs);
  // Keeps keys out of core dumps and away from the user's other processes.
  check(::prctl(PR_SET_DUMPABLE, 0), "forbid debugging");
  restrict_system_calls(needs);
}

}  // namespace service
