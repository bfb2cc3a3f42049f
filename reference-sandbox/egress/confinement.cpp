#include "reference-sandbox/egress/confinement.h"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <openssl/x509.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <memory>

#include "common/unique_fd.h"
#include "reference-sandbox/service/identity.h"

namespace egress {
namespace {

void drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> none{};
  common::check(::syscall(SYS_capset, &header, none.data()), "drop capabilities");
}

void allow_reading(const common::UniqueFd& ruleset, const char* path) {
  const common::UniqueFd place(::open(path, O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!place || ::fstat(place.get(), &status) != 0) {
    return;
  }
  const landlock_path_beneath_attr rule{
      LANDLOCK_ACCESS_FS_READ_FILE | (S_ISDIR(status.st_mode) ? LANDLOCK_ACCESS_FS_READ_DIR : 0),
      place.get()};
  common::check(
      ::syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
      "confine file access");
}

// The resolver rereads its files and loads its modules, and roots are read when they are needed.
// Whole directories are listed because their files get replaced, and files because they may be
// links to somewhere else.
void restrict_files() {
  const landlock_ruleset_attr handled{(LANDLOCK_ACCESS_FS_MAKE_SYM << 1U) - 1};
  const common::UniqueFd ruleset(
      static_cast<int>(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!ruleset) {
    return;
  }
  for (const char* path :
       {"/etc", "/usr", "/lib", "/lib64", "/nix/store", "/etc/resolv.conf", "/etc/hosts",
        "/run/systemd/resolve", "/run/NetworkManager", "/run/resolvconf", "/mnt/wsl",
        "/var/lib/ca-certificates", X509_get_default_cert_dir(), X509_get_default_cert_file()}) {
    allow_reading(ruleset, path);
  }
  common::check(::syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "confine file access");
}

// A list of what is forbidden, because the resolver runs whichever modules the system names.
void restrict_system_calls() {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                      seccomp_release);
  int error = filter ? 0 : -ENOMEM;
  const auto forbid = [&](int call, auto... conditions) {
    const std::array<scmp_arg_cmp, sizeof...(conditions)> all{conditions...};
    error = error != 0 ? error
                       : seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(ENOSYS), call,
                                                all.size(), all.data());
  };
  for (const char* name : {"execve",
                           "execveat",
                           "fork",
                           "vfork",
                           "clone3",
                           "ptrace",
                           "process_vm_readv",
                           "process_vm_writev",
                           "pidfd_getfd",
                           "pidfd_send_signal",
                           "kill",
                           "listen",
                           "unshare",
                           "setns",
                           "mount",
                           "bpf",
                           "perf_event_open",
                           "userfaultfd",
                           "io_uring_setup",
                           "keyctl",
                           "add_key",
                           "request_key",
                           "truncate",
                           "chmod",
                           "fchmod",
                           "fchmodat",
                           "chown",
                           "fchown",
                           "lchown",
                           "fchownat",
                           "setxattr",
                           "lsetxattr",
                           "fsetxattr"}) {
    forbid(seccomp_syscall_resolve_name(name));
  }
  forbid(SCMP_SYS(clone), scmp_arg_cmp{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0});
  forbid(SCMP_SYS(ioctl), scmp_arg_cmp{1, SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI});
  error = error != 0 ? error : seccomp_load(filter.get());
  if (error != 0) {
    throw common::SystemError("filter system calls", -error);
  }
}

}  // namespace

void confine_process() {
  common::check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges");
  restrict_files();
  service::leave_root();
  drop_capabilities();
  // Keeps the authority's key out of core dumps and away from the user's other processes.
  common::check(::prctl(PR_SET_DUMPABLE, 0), "forbid debugging");
  restrict_system_calls();
}

}  // namespace egress
