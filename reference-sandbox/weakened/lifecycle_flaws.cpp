#include "reference-sandbox/weakened/lifecycle_flaws.h"

#include <linux/keyctl.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"
#include "reference-sandbox/cell/cgroups.h"
#include "reference-sandbox/cell/paths.h"

namespace weakened {
namespace {

using cell::Limit;

constexpr uint64_t kAmpleProcesses = 4096;
constexpr long kSharedKeyringSeconds = 60;

std::string leftovers(const std::string& name) {
  const auto path = cell::child_of(cell::runtime_directory(), "weakened/" + name);
  std::filesystem::create_directories(path);
  return std::filesystem::canonical(path);
}

/// The launcher creates nothing in a host directory, so the mount points are made here.
void put_scratch_on_host(cell::Plan& plan, const std::string& path, const std::string& store) {
  const auto source = store + path;
  std::filesystem::create_directories(source);
  for (const cell::Mount& below : plan.mounts) {
    if (below.kind == cell::Mount::Kind::Host && cell::is_within(below.path, path)) {
      const bool is_directory = std::filesystem::is_directory(below.source);
      const auto point = store + below.path;
      std::filesystem::create_directories(is_directory ? point : cell::parent_of(point));
      if (!is_directory) {
        common::write_file(point, "");
      }
    }
  }
  std::erase_if(plan.pins, [&](const std::string& pin) {
    const cell::Mount* above = cell::enclosing_mount(plan, pin);
    return above != nullptr && above->path == path;
  });
  cell::add_mount(plan, {.kind = cell::Mount::Kind::Host,
                         .path = path,
                         .source = source,
                         .writable = true,
                         .as_owner = true});
  if (plan.scratch_quota.bytes || plan.scratch_quota.files) {
    plan.host_quota = plan.scratch_quota;
  }
}

std::vector<std::string> scratch_paths(const cell::Plan& plan) {
  std::vector<std::string> paths;
  for (const cell::Mount& mount : plan.mounts) {
    if (mount.kind == cell::Mount::Kind::Scratch) {
      paths.push_back(mount.path);
    }
  }
  return paths;
}

void require_cgroup(Limit limit, const std::string& flaw) {
  if (!cell::find_cgroup_parent(common::own_cgroups(), limit)) {
    throw common::InputError("the flaw " + flaw + " needs a delegated cgroup");
  }
}

long keyctl(long operation, long first, long second = 0) {
  return ::syscall(SYS_keyctl, operation, first, second);
}

}  // namespace

void ignore_limit(cell::Plan& plan, const std::string& key) {
  const bool one_disk = key == "disk-workspace" || key == "disk-scratch";
  const auto limit = one_disk ? Limit::Disk : common::parse_enum<Limit>(key);
  if (!limit) {
    throw common::InputError("unknown limit " + key,
                             common::suggest(key, common::all_names<Limit>()));
  }
  if (!one_disk) {
    plan.limits.lift(*limit);
  }
  if (limit == Limit::Disk) {
    plan.rlimits.erase(RLIMIT_FSIZE);
    if (key != "disk-scratch") {
      plan.host_quota.bytes.reset();
    }
    if (key != "disk-workspace") {
      plan.scratch_quota.bytes.reset();
    }
  } else if (limit == Limit::Files) {
    plan.host_quota.files.reset();
    plan.scratch_quota.files.reset();
  } else if (limit == Limit::Descriptors) {
    plan.rlimits.erase(RLIMIT_NOFILE);
  }
}

void limit_memory_per_process(cell::Plan& plan) {
  if (const auto bytes = plan.limits[Limit::Memory]) {
    plan.rlimits[RLIMIT_AS] = *bytes;
    plan.limits.lift(Limit::Memory);
  }
}

void share_limits(cell::Plan& plan, FlawedSteps& steps) {
  if (plan.limits[Limit::Processes]) {
    require_cgroup(Limit::Processes, "shared-limits");
  }
  if (plan.limits[Limit::Processes] || plan.limits[Limit::Memory]) {
    steps.shares_cgroup = true;
  }
}

void leave_processes(FlawedSteps& steps, const std::string& ending) {
  const auto spared = common::parse_enum<Ending>(ending);
  if (!spared) {
    throw common::InputError("unknown ending " + ending,
                             common::suggest(ending, common::all_names<Ending>()));
  }
  steps.survivors.emplace(*spared);
}

void leave_mount(cell::Plan& /*plan*/) {
  const auto point = leftovers("mount-" + cell::new_cell_id());
  if (::mount("sandcell", point.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, "size=64k") != 0) {
    const int failure = errno;
    ::rmdir(point.c_str());
    throw common::SystemError("leave a mount", failure, "The flaw leave-mount needs root.");
  }
}

void leave_cgroup(cell::Plan& plan, FlawedSteps& steps) {
  require_cgroup(Limit::Processes, "leave-cgroup");
  plan.limits.tighten(Limit::Processes, kAmpleProcesses);
  steps.missing.insert(Layer::CgroupRemoval);
}

void leave_scratch(cell::Plan& plan) {
  const auto store = leftovers("scratch-" + cell::new_cell_id());
  for (const auto& path : scratch_paths(plan)) {
    put_scratch_on_host(plan, path, store);
  }
}

void share_scratch(cell::Plan& plan, const std::string& group) {
  const auto store = leftovers("scratch-of-" + group);
  for (const auto& path : scratch_paths(plan)) {
    if (path == "/tmp" || path == plan.environment["HOME"]) {
      put_scratch_on_host(plan, path, store);
    }
  }
}

// Each user namespace has its own user keyring, so each cell's is chained to the one before it,
// by way of a keyring that hangs from the launcher's for a minute.
void share_keyring(FlawedSteps& steps) {
  constexpr const char* kName = "sandcell-weakened";
  constexpr const char* kDoing = "share a keyring";
  long shared = ::syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_USER_KEYRING, "keyring", kName, 0);
  if (shared < 0) {
    shared = ::syscall(SYS_add_key, "keyring", kName, nullptr, 0, KEY_SPEC_USER_KEYRING);
  }
  common::check(shared, kDoing);
  common::check(keyctl(KEYCTL_JOIN_SESSION_KEYRING, 0), kDoing);
  // It can be linked only while it is possessed.
  common::check(keyctl(KEYCTL_LINK, KEY_SPEC_USER_KEYRING, KEY_SPEC_SESSION_KEYRING), kDoing);
  common::check(keyctl(KEYCTL_LINK, shared, KEY_SPEC_SESSION_KEYRING), kDoing);
  common::check(keyctl(KEYCTL_UNLINK, KEY_SPEC_USER_KEYRING, KEY_SPEC_SESSION_KEYRING), kDoing);
  common::check(keyctl(KEYCTL_SET_TIMEOUT, shared, kSharedKeyringSeconds), kDoing);
  steps.last_preparation = [shared] {
    int32_t earlier = 0;
    if (::syscall(SYS_keyctl, KEYCTL_READ, shared, &earlier, sizeof earlier) > 0) {
      keyctl(KEYCTL_LINK, earlier, KEY_SPEC_USER_KEYRING);
    }
    common::check(keyctl(KEYCTL_LINK, KEY_SPEC_USER_KEYRING, shared), kDoing);
  };
}

void run_unconfined_without_proxy(cell::Plan& plan) {
  const auto proxy = plan.services.find(cell::Service::Proxy);
  if (proxy == plan.services.end() ||
      ::access((common::program_directory() / proxy->second.program).c_str(), X_OK) == 0) {
    return;
  }
  std::ignore = ::chdir(plan.workspace.c_str());
  common::reset_signals();
  ::execvp(plan.command.front().c_str(), common::c_strings(plan.command).data());
  common::throw_errno("run " + plan.command.front());
}

}  // namespace weakened
