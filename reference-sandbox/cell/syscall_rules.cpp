#include "reference-sandbox/cell/syscall_rules.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "common/text.h"

namespace cell {
namespace {

using Against = Guard::Against;

// Left out on purpose: clone3, whose flags a filter cannot see. Nor can it see the mode of openat2,
// which tar needs; but a setuid file made that way is empty, and whatever fills it clears the bit.
constexpr const char* kAllowedCalls =
    // Files
    "access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat "
    "faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync "
    "fgetxattr flistxattr flock fremovexattr fsetxattr fstat fstatfs fsync ftruncate futimesat "
    "getcwd getdents getdents64 getxattr ioctl lchown lgetxattr link linkat listxattr llistxattr "
    "lremovexattr lseek lsetxattr lstat mkdir mkdirat mknod mknodat newfstatat open openat pipe "
    "pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read readahead readlink readlinkat "
    "readv removexattr rename renameat renameat2 rmdir sendfile setxattr splice stat statfs statx "
    "symlink symlinkat sync sync_file_range syncfs tee truncate umask unlink unlinkat utime "
    "utimensat utimes write writev openat2 fchmodat2 cachestat getxattrat listxattrat "
    "removexattrat setxattrat "
    // Waiting for events
    "epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 "
    "futex futex_waitv inotify_add_watch inotify_init inotify_init1 inotify_rm_watch io_cancel "
    "futex_wait futex_wake futex_requeue io_pgetevents io_destroy io_getevents io_setup io_submit "
    "poll ppoll pselect6 select "
    // Memory
    "brk get_mempolicy madvise membarrier memfd_create mincore mlock mlock2 mlockall mmap mprotect "
    "mremap msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect map_shadow_stack "
    "mseal "
    // Processes; debuggers reach no further than the cell
    "arch_prctl clone execve execveat exit exit_group fork get_robust_list getcpu getpgid getpgrp "
    "getpid getppid getpriority getrlimit getrusage getsid gettid ioprio_get ioprio_set "
    "personality pidfd_open prctl prlimit64 process_vm_readv process_vm_writev ptrace rseq "
    "sched_get_priority_max sched_get_priority_min sched_getaffinity sched_getattr sched_getparam "
    "sched_getscheduler sched_rr_get_interval sched_setaffinity sched_setattr sched_setparam "
    "sched_setscheduler sched_yield set_robust_list set_tid_address setpgid setpriority setrlimit "
    "setsid unshare vfork wait4 waitid "
    // Identity, and further confinement
    "capget capset getegid geteuid getgid getgroups getresgid getresuid getuid landlock_add_rule "
    "landlock_create_ruleset landlock_restrict_self seccomp setfsgid setfsuid setgid setgroups "
    "setregid setresgid setresuid setreuid setuid "
    // Signals
    "kill pause pidfd_send_signal restart_syscall rt_sigaction rt_sigpending rt_sigprocmask "
    "rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack "
    "signalfd signalfd4 tgkill tkill "
    // Time and facts about the system
    "alarm clock_getres clock_gettime clock_nanosleep getitimer getrandom gettimeofday nanosleep "
    "setitimer sysinfo time timer_create timer_delete timer_getoverrun timer_gettime "
    "timer_settime timerfd_create timerfd_gettime timerfd_settime times uname "
    // Sockets and IPC
    "accept accept4 bind connect getpeername getsockname getsockopt listen mq_getsetattr "
    "mq_notify mq_open mq_timedreceive mq_timedsend mq_unlink msgctl msgget msgrcv msgsnd "
    "recvfrom recvmmsg recvmsg semctl semget semop semtimedop sendmmsg sendmsg sendto setsockopt "
    "shmat shmctl shmdt shmget shutdown socket socketpair";

constexpr const char* kRefusedCalls =
    "acct add_key adjtimex bpf chroot clock_adjtime clock_settime delete_module fanotify_init "
    "finit_module fsconfig fsmount fsopen fspick init_module io_uring_enter io_uring_register "
    "io_uring_setup ioperm iopl kexec_file_load kexec_load keyctl mount mount_setattr move_mount "
    "name_to_handle_at open_by_handle_at open_tree perf_event_open pidfd_getfd pivot_root "
    "quotactl reboot request_key setdomainname sethostname setns settimeofday swapoff swapon "
    "syslog umount2 userfaultfd vhangup";

ArgumentTest equals(unsigned argument, uint64_t value, uint64_t mask = UINT32_MAX) {
  return {argument, ArgumentTest::Kind::MaskedEquals, value, mask};
}
ArgumentTest has_bit(unsigned argument, uint64_t bit) { return equals(argument, bit, bit); }
ArgumentTest above(unsigned argument, uint64_t value) {
  return {argument, ArgumentTest::Kind::Above, value};
}

void guard_namespaces(std::vector<Guard>& guards) {
  for (const uint64_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC,
                              CLONE_NEWUTS, CLONE_NEWCGROUP}) {
    guards.push_back({Against::Namespaces, "clone", {has_bit(0, flag)}});
    guards.push_back({Against::Namespaces, "unshare", {has_bit(0, flag)}});
  }
}

/// The cell's mounts ignore these bits, but the host's view of the workspace may honour them.
void guard_setuid_files(std::vector<Guard>& guards) {
  using CallAndMode = std::pair<const char*, unsigned>;
  for (const uint64_t bit : {S_ISUID, S_ISGID}) {
    for (const auto& [call, mode] : {CallAndMode{"chmod", 1},
                                     {"fchmod", 1},
                                     {"fchmodat", 2},
                                     {"fchmodat2", 2},
                                     {"creat", 1},
                                     {"mknod", 1},
                                     {"mknodat", 2}}) {
      guards.push_back({Against::SetuidFiles, call, {has_bit(mode, bit)}});
    }
    for (const uint64_t creating : {O_CREAT, O_TMPFILE & ~O_DIRECTORY}) {
      guards.push_back({Against::SetuidFiles, "open", {has_bit(1, creating), has_bit(2, bit)}});
      guards.push_back({Against::SetuidFiles, "openat", {has_bit(2, creating), has_bit(3, bit)}});
    }
  }
}

void guard_devices(std::vector<Guard>& guards) {
  for (const uint64_t type : {S_IFCHR, S_IFBLK}) {
    guards.push_back({Against::Devices, "mknod", {equals(1, type, S_IFMT)}});
    guards.push_back({Against::Devices, "mknodat", {equals(2, type, S_IFMT)}});
  }
  for (const uint64_t request : {TIOCSTI, TIOCLINUX, TIOCSETD}) {
    guards.push_back({Against::TerminalInput, "ioctl", {equals(1, request)}});
  }
}

/// Leaves Unix sockets, TCP, UDP, and the routing netlink that getifaddrs() needs.
void guard_sockets(std::vector<Guard>& guards) {
  constexpr uint64_t kTypeMask = 0xf;
  const auto refuse = [&](std::vector<ArgumentTest> tests) {
    guards.push_back({Against::RareSockets, "socket", std::move(tests)});
  };
  for (uint64_t family = AF_INET + 1; family < AF_NETLINK; ++family) {
    if (family != AF_INET6) {
      refuse({equals(0, family)});
    }
  }
  refuse({above(0, AF_NETLINK)});
  refuse({equals(0, AF_NETLINK), above(2, 0)});
  for (const uint64_t family : {AF_INET, AF_INET6}) {
    for (const uint64_t type : {SOCK_RAW, SOCK_SEQPACKET, SOCK_DCCP, SOCK_PACKET}) {
      refuse({equals(0, family), equals(1, type, kTypeMask)});
    }
    refuse({equals(0, family), above(2, IPPROTO_UDP)});
  }
  guards.push_back({Against::RareSockets, "socketpair", {above(0, AF_UNIX)}});
}

}  // namespace

SyscallRules default_syscall_rules() {
  SyscallRules rules{common::split(kAllowedCalls, ' '), common::split(kRefusedCalls, ' ')};
  guard_namespaces(rules.guards);
  guard_setuid_files(rules.guards);
  guard_devices(rules.guards);
  guard_sockets(rules.guards);
  return rules;
}

}  // namespace cell
