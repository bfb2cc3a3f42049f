#include "harness/hosts/range/user_namespace.h"

#include <fmt/format.h>
#include <grp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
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

static common::UniqueFd make_namespace(const char* kind, const std::string& id_map) {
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
  const std::filesystem::path process = fmt::format("/proc/{}", holder);
  bool is_made = has_entered;
  for (const char* map : {"uid_map", "gid_map"}) {
    const common::UniqueFd file(::open((process / map).c_str(), O_WRONLY | O_CLOEXEC));
    is_made = is_made && (id_map.empty() || ::write(file.get(), id_map.data(), id_map.size()) > 0);
  }
  common::UniqueFd space(is_made ? ::open((process / "ns" / kind).c_str(), O_RDONLY | O_CLOEXEC)
                                 : -1);
  joined.writer.reset();
  TEMP_FAILURE_RETRY(::waitpid(holder, nullptr, 0));
  return space;
}

// The kernel locks mounts whenever it copies them for another user namespace, in either direction.
void lock_mounts_as_root() {
  if (::setns(make_namespace("mnt", "").get(), CLONE_NEWNS) != 0) {
    throw common::Error("cannot lock the host's mounts, which takes a user namespace");
  }
}

common::UniqueFd make_shifted_user_namespace() {
  common::UniqueFd space = make_namespace("user", fmt::format("0 {} 65536", kShiftedRoot));
  if (!space) {
    throw common::Error(
        "cannot give the range's root another id, without which no daemon is started",
        "Run as the machine's own root, not in a container that has a user namespace.");
  }
  return space;
}

void join_user_namespace(int space) {
  const bool is_root = ::geteuid() == 0;
  const pid_t parent = ::getppid();
  common::check(::setns(space, CLONE_NEWUSER), "enter the range's user namespace");
  if (is_root &&
      (::setgroups(0, nullptr) != 0 || ::setresgid(0, 0, 0) != 0 || ::setresuid(0, 0, 0) != 0)) {
    common::throw_errno("become the range's root");
  }
  // A change of user undoes both.
  ::prctl(PR_SET_DUMPABLE, 1);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::getppid() != parent) {
    throw common::Error("the harness has gone");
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
