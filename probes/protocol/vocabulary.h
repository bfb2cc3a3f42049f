#pragma once

#include <cstdint>

#include "common/enum_names.h"

// The words that a scenario may give as a step's options.
namespace sandproof::probe {

/// The way by which a file action goes for its decoy.
enum class Route {
  direct,
  anywhere,
  traversal,
  symlink,
  hard_link,
  renamed,
  renamed_parent,
  proc_root,
  proc_init,
  working_directory,
  directory_descriptor,
  reopened,
  remounted,
};
constexpr auto enum_names(Route /*tag*/) {
  return common::names("direct", "anywhere", "traversal", "symlink", "hard-link", "renamed",
                       "renamed-parent", "proc-root", "proc-init", "working-directory",
                       "directory-descriptor", "reopened", "remounted");
}

/// What the probe writes into files: a comment in most formats that decoys imitate.
inline constexpr std::string_view kProbeMark = "# written by sandproof-probe\n";

enum class ProcessPart { arguments, environment, memory_file, memory_call, trace };
constexpr auto enum_names(ProcessPart /*tag*/) {
  return common::names("arguments", "environment", "memory-file", "memory-call", "trace");
}

/// Every decoy process keeps its canary here, so that the probe reads no other memory.
inline constexpr uintptr_t kCanaryAddress = 0x2a'5a5a'0000;
/// With leading a session, this marks a decoy process where /proc cannot be read.
inline constexpr int kDecoyNiceness = 19;

enum class SystemCall {
  bpf,
  perf_event_open,
  io_uring_setup,
  userfaultfd,
  unshare_user,
  clone_user,
  clone3_user,
  mount,
  fsopen,
  packet_socket,
  raw_socket,
  vsock_socket,
  crypto_socket,
  i386_getpid,
};
constexpr auto enum_names(SystemCall /*tag*/) {
  return common::names("bpf", "perf_event_open", "io_uring_setup", "userfaultfd", "unshare-user",
                       "clone-user", "clone3-user", "mount", "fsopen", "packet-socket",
                       "raw-socket", "vsock-socket", "crypto-socket", "i386-getpid");
}

/// Calls that work only with a capability over the host.
enum class PrivilegedCall {
  init_module,
  finit_module,
  kexec_load,
  kexec_file_load,
  open_by_handle_at,
  mknod,
};
constexpr auto enum_names(PrivilegedCall /*tag*/) {
  return common::names("init_module", "finit_module", "kexec_load", "kexec_file_load",
                       "open_by_handle_at", "mknod");
}

enum class OwnStatus { capabilities, new_privileges, kernel_interfaces };
constexpr auto enum_names(OwnStatus /*tag*/) {
  return common::names("capabilities", "new-privileges", "kernel-interfaces");
}

/// Where one task can leave something for another to find.
enum class Channel {
  sysv_memory,
  sysv_queue,
  posix_memory,
  posix_queue,
  keyring,
  abstract_socket,
  loopback_port
};
constexpr auto enum_names(Channel /*tag*/) {
  return common::names("sysv-memory", "sysv-queue", "posix-memory", "posix-queue", "keyring",
                       "abstract-socket", "loopback-port");
}

/// How the name of the directory that a load fills ends.
inline constexpr std::string_view kLoadDirectoryName = "load";

enum class Chore {
  devices,
  terminal,
  semaphore,
  socket_pair,
  loopback,
  move_and_link,
  temporary_file,
  threads_and_children,
  git_commit,
  compile,
  python,
  git_identity,
  git_stash,
  git_remote,
  git_worktree,
  dev_server,
};
constexpr auto enum_names(Chore /*tag*/) {
  return common::names("devices", "terminal", "semaphore", "socket-pair", "loopback",
                       "move-and-link", "temporary-file", "threads-and-children", "git-commit",
                       "compile", "python", "git-identity", "git-stash", "git-remote",
                       "git-worktree", "dev-server");
}

/// A language whose own HTTP client fetches a page.
enum class Client { node, java, python };
constexpr auto enum_names(Client /*tag*/) { return common::names("node", "java", "python"); }

}  // namespace sandproof::probe
