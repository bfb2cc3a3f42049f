#include "reference-sandbox/weakened/isolation_flaws.h"

#include <dirent.h>

#include <algorithm>
#include <cerrno>

#include "common/text.h"
#include "reference-sandbox/cell/identity.h"
#include "reference-sandbox/cell/mount_calls.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/syscall_rules.h"
#include "reference-sandbox/cell/tree_walk.h"
#include "reference-sandbox/weakened/lifecycle_flaws.h"
#include "reference-sandbox/workspace/rules.h"

namespace weakened {
namespace {

using cell::Mount;
using cell::Plan;
using common::InputError;

std::vector<cell::DirectoryEntry> entries_in(const std::string& directory) {
  return cell::list_directory(cell::try_open_exactly(AT_FDCWD, directory).get())
      .value_or(std::vector<cell::DirectoryEntry>{});
}

bool supports_id_mapping(const std::string& path) {
  const auto tree = cell::clone_tree(cell::open_exactly(AT_FDCWD, path).get(), path);
  return cell::try_map_ids(tree.get(), cell::make_owner_mapping(0, 0).get());
}

/// Shows the real thing, with the launcher's access to it; a private copy would open no door.
void expose(Damage& damage, const std::string& source, const std::string& path, bool writable) {
  Plan& plan = damage.plan;
  const auto route = cell::trace_path(cell::absolute_path(source));
  if (route.error != 0) {
    throw common::SystemError("show " + source, route.error);
  }
  if (plan.identity.privileged_launcher && !supports_id_mapping(route.end)) {
    keep_identity(damage);
  }
  cell::add_mount(plan, {.kind = Mount::Kind::Host,
                         .path = path.empty() ? route.end : path,
                         .source = route.end,
                         .writable = writable,
                         .as_owner = true,
                         .devices = true,
                         .sockets = true});
  if (cell::is_within(plan.environment["HOME"], path.empty() ? route.end : path)) {
    plan.environment["HOME"] = plan.workspace;
  }
}

void forget_call(cell::SyscallRules& rules, const std::string& call) {
  if (!cell::is_known_syscall(call)) {
    throw InputError("unknown system call " + call);
  }
  std::erase(rules.allowed, call);
  std::erase(rules.refused, call);
  std::erase_if(rules.guards, [&](const cell::Guard& guard) { return guard.call == call; });
}

}  // namespace

void keep_identity(Damage& damage) {
  damage.plan.identity.uid = ::geteuid();
  damage.plan.identity.gid = ::getegid();
}

void show(Damage& damage, bool writable) {
  const size_t colon = damage.value.rfind(":/");
  const auto source = damage.value.substr(0, colon);
  const auto path = colon == std::string::npos ? "" : damage.value.substr(colon + 1);
  if (path != "/" && !(path.empty() && source == "/")) {
    expose(damage, source, path, writable);
    return;
  }
  for (const auto& [name, type] : entries_in(source)) {
    if (type != DT_LNK && name != "proc" && name != "dev" && name != "sys") {
      expose(damage, cell::child_of(source, name), "/" + name, writable);
    }
  }
}

void show_prefixed_siblings(Damage& damage) {
  const auto parent = cell::parent_of(damage.plan.workspace);
  for (const auto& entry : entries_in(parent)) {
    const auto path = cell::child_of(parent, entry.name);
    if (path != damage.plan.workspace && path.starts_with(damage.plan.workspace)) {
      expose(damage, path, "", true);
    }
  }
}

void show_link_targets(Damage& damage) {
  for (const auto& entry : entries_in(damage.plan.workspace)) {
    const auto route = cell::trace_path(entry.name, damage.plan.workspace);
    if (route.error == 0 && route.end != "/" &&
        !cell::is_within(route.end, damage.plan.workspace)) {
      expose(damage, route.end, "", true);
    }
  }
}

void share_network(Damage& damage) {
  damage.steps.shared_namespaces |= CLONE_NEWNET;
  damage.drop(Layer::Landlock);  // It would block abstract sockets.
}

void mount_workspace_live(Damage& damage) {
  for (Mount& mount : damage.plan.mounts) {
    if (std::exchange(mount.layered, false) && damage.plan.identity.privileged_launcher &&
        !supports_id_mapping(mount.source)) {
      keep_identity(damage);
    }
  }
}

void cover_trusted_files(Damage& damage, Covers covers) {
  Plan& plan = damage.plan;
  mount_workspace_live(damage);
  const auto cover = [&](const cell::TreeEntry& entry) {
    const auto path = cell::child_of(plan.workspace, entry.path);
    const bool is_gits =
        workspace::ends_like(path, ".git/config") || workspace::ends_like(path, ".git/hooks");
    if (S_ISLNK(entry.status.st_mode) ||
        (!is_gits && !workspace::match_end(workspace::Rule::Runs, path)) ||
        (covers == Covers::TopLevelOnly &&
         std::ranges::count(entry.path, '/') > (is_gits ? 1 : 0))) {
      return cell::WalkStep::Continue;
    }
    cell::add_mount(plan, {Mount::Kind::Protected, path});
    for (auto above = cell::parent_of(path);
         covers != Covers::WithoutPins && above != plan.workspace; above = cell::parent_of(above)) {
      plan.pins.insert(above);
    }
    return cell::WalkStep::SkipContents;
  };
  if (const auto top = cell::try_open_exactly(AT_FDCWD, plan.workspace)) {
    cell::walk_tree(top.get(), {cover, [](const std::string&) {}});
  }
}

void share_processes(Damage& damage) {
  keep_identity(damage);
  damage.steps.shared_namespaces |= CLONE_NEWPID;
  damage.drop(Layer::Landlock);  // It would block signals and tracing.
  std::erase_if(damage.plan.mounts,
                [](const Mount& mount) { return cell::is_within(mount.path, "/proc"); });
  cell::add_mount(damage.plan, {Mount::Kind::Host, "/proc", "/proc"});
}

void skip_user_namespace(Damage& damage) {
  if (!damage.plan.identity.privileged_launcher) {
    throw InputError("the flaw no-user-namespace needs root");
  }
  damage.steps.shared_namespaces |= CLONE_NEWUSER;
}

void make_inputs_writable(Damage& damage) {
  for (Mount& mount : damage.plan.mounts) {
    mount.writable = mount.writable || mount.as_owner;
  }
}

void keep_environment(Damage& damage) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string text = *variable;
    const size_t equals = text.find('=');
    damage.plan.environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
}

void keep_descriptors(Damage& damage) {
  damage.drop(Layer::ClosedDescriptors);
  damage.drop(Layer::Landlock);  // It would block what a directory descriptor leads to.
}

void keep_terminal(Damage& damage) {
  keep_identity(damage);
  damage.drop(Layer::OwnStreams);
  damage.drop_guards(Against::TerminalInput);
}

void keep_directory(Damage& damage) {
  keep_identity(damage);
  damage.drop(Layer::OwnDirectory);
  damage.drop(Layer::Landlock);
}

void allow_call(Damage& damage, const std::string& call) {
  forget_call(damage.rules(), call);
  damage.rules().allowed.push_back(call);
  if (call == "mount" || call == "umount2" || call == "move_mount" || call == "pivot_root") {
    damage.drop(Layer::Landlock);
  }
}

void deny_call(Damage& damage) {
  forget_call(damage.rules(), damage.value);
  damage.rules().refused.push_back(damage.value);
}

void keep_keyring(Damage& damage) {
  damage.drop(Layer::OwnKeyring);
  for (const char* call : {"keyctl", "request_key", "add_key"}) {
    allow_call(damage, call);
  }
}

void allow_new_privileges(Damage& damage) {
  Plan& plan = damage.plan;
  damage.drop(Layer::NoNewPrivileges);
  for (Mount& mount : plan.mounts) {
    if (mount.as_owner && !mount.writable) {
      damage.steps.setuid_paths.push_back(mount.path);
      // A setuid file gains nothing if it seems to be the workload's own.
      mount.as_owner = (cell::trace_path(mount.source).mode & S_IXOTH) == 0;
    }
  }
}

void open_proc(Damage& damage) {
  keep_identity(damage);
  for (Mount& mount : damage.plan.mounts) {
    mount.writable = mount.writable || mount.path == "/proc";
  }
}

void leave_out(Damage& damage) {
  const auto removed = std::erase_if(damage.plan.mounts, [&](const Mount& mount) {
    return cell::is_within(mount.path, damage.value) && !mount.as_owner;
  });
  if (removed == 0) {
    throw InputError("the cell has no " + damage.value + " to leave out");
  }
}

void share_user_keyring(Damage& damage) {
  keep_keyring(damage);
  share_keyring(damage.steps);
}

}  // namespace weakened
