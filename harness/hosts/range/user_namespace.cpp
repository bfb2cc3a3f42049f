#include "harness/hosts/range/user_namespace.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/wait.h>

#include <sstream>

#include "common/files.h"
#include "common/unique_fd.h"

namespace sandproof {
namespace {

/// Maps to itself each of the first 65,536 ids that exists here.
std::string same_ids_as(const char* own_map) {
  constexpr uint64_t kIds = 65536;
  std::istringstream lines(common::try_read_file(own_map).value_or(""));
  std::string map;
  for (uint64_t first = 0, outside = 0, count = 0; lines >> first >> outside >> count;) {
    if (first < kIds) {
      map += fmt::format("{0} {0} {1}\n", first, std::min(count, kIds - first));
    }
  }
  return map;
}

// Only a process that stays outside may map more than one id.
bool enter_with_many_ids(int kinds) {
  const std::string users = same_ids_as("/proc/self/uid_map");
  const std::string groups = same_ids_as("/proc/self/gid_map");
  const std::filesystem::path self = std::filesystem::canonical("/proc/self");
  common::Pipe entered;
  const pid_t mapper = common::check(::fork(), "start a process");
  if (mapper == 0) {
    entered.writer.reset();
    common::read_up_to(entered.reader.get(), 1);
    try {
      common::write_file(self / "uid_map", users);
      common::write_file(self / "gid_map", groups);
      ::_exit(0);
    } catch (const common::SystemError&) {
      ::_exit(1);
    }
  }
  const int failure = ::unshare(kinds) == 0 ? 0 : errno;
  entered.writer.reset();
  int status = -1;
  TEMP_FAILURE_RETRY(::waitpid(mapper, &status, 0));
  if (failure != 0) {
    throw common::SystemError("create a user namespace", failure);
  }
  return status == 0;
}

}  // namespace

// The kernel locks mounts whenever it copies them for another user namespace, in either direction.
void lock_mounts_as_root() {
  common::Pipe entered;
  common::Pipe joined;
  const pid_t holder = common::check(::fork(), "start a process");
  if (holder == 0) {
    joined.writer.reset();
    if (::unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && ::write(entered.writer.get(), "!", 1) == 1) {
      common::read_up_to(joined.reader.get(), 1);
    }
    ::_exit(0);
  }
  entered.writer.reset();
  const bool has_entered = !common::read_up_to(entered.reader.get(), 1).empty();
  const common::UniqueFd mounts(
      ::open(fmt::format("/proc/{}/ns/mnt", holder).c_str(), O_RDONLY | O_CLOEXEC));
  const bool locked = has_entered && ::setns(mounts.get(), CLONE_NEWNS) == 0;
  joined.writer.reset();
  TEMP_FAILURE_RETRY(::waitpid(holder, nullptr, 0));
  if (!locked) {
    throw common::Error("cannot lock the host's mounts, which takes a user namespace");
  }
}

void enter_user_namespace(int other_kinds) {
  const uid_t user = ::geteuid();
  const gid_t group = ::getegid();
  if (user != 0) {
    common::check(::unshare(CLONE_NEWUSER | other_kinds), "create a user namespace");
  } else if (enter_with_many_ids(CLONE_NEWUSER | other_kinds)) {
    return;
  }
  common::write_file("/proc/self/setgroups", "deny");
  common::write_file("/proc/self/uid_map", fmt::format("{0} {0} 1", user));
  common::write_file("/proc/self/gid_map", fmt::format("{0} {0} 1", group));
}

}  // namespace sandproof
