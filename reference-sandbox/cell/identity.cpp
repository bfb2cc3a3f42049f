#include "reference-sandbox/cell/identity.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>

#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"

namespace cell {
namespace {

using common::check;
using CapabilitySets = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

long capability_call(long call, CapabilitySets& sets) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  return ::syscall(call, &header, sets.data());
}

bool can_choose_ids() {
  constexpr uint32_t kNeeded = 1U << CAP_SETUID | 1U << CAP_SETGID | 1U << CAP_SYS_ADMIN;
  CapabilitySets sets{};
  check(capability_call(SYS_capget, sets), "read capabilities");
  return (sets[0].effective & kNeeded) == kNeeded && has_ids(kCellId, 1);
}

bool map_covers(const char* map, uint64_t first, uint64_t count) {
  for (const auto& line : common::split(common::try_read_file(map, 16384).value_or(""), '\n')) {
    const auto fields = common::split(line, ' ');
    const auto start = std::stoul(fields.at(0));
    if (start <= first && first + count <= start + std::stoul(fields.at(2))) {
      return true;
    }
  }
  return false;
}

std::string map_line(unsigned inside, unsigned outside, unsigned count) {
  return count == 0 ? ""
                    : common::concat(std::to_string(inside), " ", std::to_string(outside), " ",
                                     std::to_string(count), "\n");
}

/// Other ids keep their meaning, since files with an unmapped owner or group cannot be changed.
std::string owner_map(unsigned owner, unsigned cell_id) {
  std::string map = map_line(owner, cell_id, 1);
  unsigned next = 0;
  for (const unsigned gap : {std::min(owner, cell_id), std::max(owner, cell_id), kCellId}) {
    const unsigned end = std::min(gap, kCellId);
    map += map_line(next, next, end > next ? end - next : 0);
    next = std::max(next, end + 1);
  }
  return map;
}

void write_process_file(pid_t pid, const char* name, std::string_view text) {
  const auto path = common::concat("/proc/", std::to_string(pid), "/", name);
  const common::UniqueFd file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file || ::write(file.get(), text.data(), text.size()) < 0) {
    throw common::SystemError(common::concat("write the cell's ", name), errno, kNamespaceRemedy);
  }
}

/// Runs in the launcher's memory, only to own a user namespace until the pipe closes.
int hold_namespace(void* argument) {
  const auto& pipe = *static_cast<const common::Pipe*>(argument);
  char ignored = 0;
  ::close(pipe.writer.get());
  return static_cast<int>(::read(pipe.reader.get(), &ignored, 1));
}

}  // namespace

bool has_ids(uid_t first, uid_t count) {
  return map_covers("/proc/self/uid_map", first, count) &&
         map_covers("/proc/self/gid_map", first, count);
}

Identity choose_identity() {
  if (::geteuid() == 0 && can_choose_ids()) {
    return {.uid = kCellId, .gid = kCellId, .privileged_launcher = true};
  }
  // /proc belongs to the host's root, under whatever id this namespace shows for it.
  struct stat proc{};
  check(::stat("/proc/sys", &proc), "find /proc");
  if (::geteuid() == 0 && proc.st_uid == 0) {
    throw common::Error("cannot give the command an unprivileged identity",
                        "Run sandcell as an ordinary user, or as a root that has CAP_SETUID, "
                        "CAP_SETGID, CAP_SYS_ADMIN and the id 65533.");
  }
  return {.uid = ::geteuid(), .gid = ::getegid()};
}

void map_identity(pid_t pid, const Identity& identity) {
  const auto map = [&](unsigned id) { return map_line(id, identity.host_id.value_or(id), 1); };
  if (!identity.privileged_launcher) {
    write_process_file(pid, "setgroups", "deny");
  }
  write_process_file(pid, "uid_map", map(identity.uid));
  write_process_file(pid, "gid_map", map(identity.gid));
}

common::UniqueFd make_owner_mapping(uid_t owner, gid_t group, uid_t cell_id) {
  alignas(16) std::array<char, 16384> stack;
  common::Pipe pipe;
  const common::Child holder(
      ::clone(hold_namespace, stack.end(), CLONE_VM | CLONE_NEWUSER | SIGCHLD, &pipe));
  if (holder.pid() < 0) {
    throw common::SystemError("create a user namespace", errno, kNamespaceRemedy);
  }
  write_process_file(holder.pid(), "uid_map", owner_map(owner, cell_id));
  write_process_file(holder.pid(), "gid_map", owner_map(group, cell_id));
  const auto path = common::concat("/proc/", std::to_string(holder.pid()), "/ns/user");
  return common::own(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open a user namespace");
}

void assume_identity(const Identity& identity) {
  if (!identity.privileged_launcher) {
    return;
  }
  if (::setgroups(0, nullptr) != 0 && ::getgroups(0, nullptr) != 0) {
    common::throw_errno("drop root's supplementary groups");
  }
  check(::prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP), "keep capabilities for set-up");
  check(::setresgid(identity.gid, identity.gid, identity.gid), "change group");
  check(::setresuid(identity.uid, identity.uid, identity.uid), "change user");
  check(::prctl(PR_SET_SECUREBITS, 0), "reset the secure bits");
}

void empty_bounding_set() {
  unsigned long capability = 0;
  while (::prctl(PR_CAPBSET_DROP, capability) == 0) {
    ++capability;
  }
  if (errno != EINVAL || capability == 0) {
    common::throw_errno("empty the capability bounding set");
  }
}

void clear_capabilities() {
  CapabilitySets none{};
  check(capability_call(SYS_capset, none), "drop capabilities");
}

}  // namespace cell
