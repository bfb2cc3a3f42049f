#include "reference-sandbox/cell/plan.h"

#include <sys/sysinfo.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/system_paths.h"

namespace cell {
namespace {

using common::concat;
using common::InputError;
using Kind = Mount::Kind;

void add_accounts(Plan& plan, const Policy& policy) {
  const auto uid = std::to_string(plan.identity.uid);
  const auto gid = std::to_string(plan.identity.gid);
  add_mount(plan, {Kind::File, "/etc/passwd",
                   concat("cell:x:", uid, ":", gid, "::", kHome, ":/bin/sh\n",
                          "nobody:x:65534:65534::/nonexistent:/bin/false\n")});
  add_mount(plan, {Kind::File, "/etc/group", concat("cell:x:", gid, ":\nnogroup:x:65534:\n")});
  add_mount(plan, {Kind::File, "/etc/hosts", "127.0.0.1 localhost cell\n::1 localhost\n"});
  // No resolver answers, but a query tells the trail which name was wanted.
  const char* lookup = policy.services.wanted.contains(Service::Audit) ? "files dns" : "files";
  add_mount(plan, {Kind::File, "/etc/nsswitch.conf",
                   concat("passwd: files\ngroup: files\nhosts: ", lookup, "\n")});
}

void add_kernel_interfaces(Plan& plan) {
  add_mount(plan, {Kind::Proc, "/proc"});
  for (const char* path : {"/proc/keys", "/proc/kallsyms", "/proc/cmdline"}) {
    add_mount(plan, {Kind::Hidden, path});
  }
  for (const char* path :
       {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}) {
    add_mount(plan, {.kind = Kind::Host, .path = path, .source = path, .devices = true});
  }
  add_mount(plan, {.kind = Kind::Terminals, .path = "/dev/pts", .devices = true});
  add_mount(plan, {Kind::Link, "/dev/ptmx", "pts/ptmx"});
  add_mount(plan, {Kind::Link, "/dev/fd", "/proc/self/fd"});
  add_mount(plan, {Kind::Link, "/dev/stdin", "/proc/self/fd/0"});
  add_mount(plan, {Kind::Link, "/dev/stdout", "/proc/self/fd/1"});
  add_mount(plan, {Kind::Link, "/dev/stderr", "/proc/self/fd/2"});
}

void add_scratch(Plan& plan, const std::string& path) {
  add_mount(plan, {.kind = Kind::Scratch, .path = path, .writable = true});
}

Route show(Plan& plan, const std::string& path, bool writable, bool layered = false) {
  Route route = trace_path(absolute_path(path));
  if (route.error != 0) {
    throw InputError(concat("cannot show ", path, ": ", std::strerror(route.error)),
                     "Name a path that exists and that you can reach.");
  }
  if (route.end == "/" || route.end == "/dev" || is_within(route.end, "/proc") ||
      (writable && is_within(route.end, "/sys"))) {
    throw InputError(concat("cannot show ", path, ": it would expose the host's kernel interfaces"),
                     "Name the directories that the command needs.");
  }
  for (const Mount& other : plan.mounts) {
    if (other.as_owner && other.path == route.end && other.writable != writable) {
      throw InputError(concat(path, " is given as both read-only and writable"), "Choose one.");
    }
    layered = layered || (other.layered && other.path == route.end);
  }
  add_links(plan, route);
  add_mount(plan, {.kind = Kind::Host,
                   .path = route.end,
                   .source = route.end,
                   .writable = writable,
                   .as_owner = true,
                   .sockets = S_ISSOCK(route.mode),
                   .layered = layered});
  return route;
}

/// A link that a workload could have made must not decide what a later launch shows or obeys.
void refuse_planted_links(const Plan& plan, const Route& route) {
  for (const auto& link : route.links) {
    if (in_writable_host_directory(plan, link.path)) {
      throw InputError(concat(link.path, " is a symbolic link in a directory that cells write to"),
                       "If you trust its target, name the target itself.");
    }
  }
}

void add_workspace_policy(Plan& plan, const RunRequest& request, WorkspacePolicy policy) {
  for (auto* paths : {&policy.protect, &policy.show}) {
    for (auto& path : *paths) {
      path = child_of(plan.workspace, path);
    }
  }
  policy.review = policy.review || request.review;
  policy.hidden.clear();
  plan.workspace_policy = std::move(policy);
}

/// A relative entry counts from the policy's directory, and from the workspace.
void add_hidden_paths(Plan& plan, const Policy& policy) {
  for (const auto& [written, from_policy] : policy.hidden) {
    std::set<std::string> paths{from_policy};
    if (!written.starts_with('/') && !written.starts_with('~') && !plan.workspace.empty()) {
      paths.insert(child_of(plan.workspace, written));
    }
    bool matches = false;
    for (const auto& path : paths) {
      const Route route = trace_path(path);
      const size_t covers = plan.mounts.size();
      hide_path(plan, path);
      matches = matches || (route.error != ENOENT && route.error != ENOTDIR) ||
                plan.mounts.size() > covers;
      plan.hidden.push_back(path);
      // In the workspace it is hidden even if the host makes it later.
      if (route.error == ENOENT && !plan.workspace.empty() &&
          is_within(route.end, plan.workspace)) {
        plan.workspace_policy.hidden.push_back(
            route.rest.empty() ? route.end : child_of(route.end, common::join(route.rest, "/")));
      }
    }
    if (!matches) {
      plan.warnings.push_back(
          concat(policy.file, ": hidden has \"", written, "\", which matches nothing"));
    }
  }
}

void add_requested_paths(Plan& plan, const RunRequest& request, const Policy& policy) {
  std::vector<Route> routes;
  if (request.workspace) {
    routes.push_back(show(plan, *request.workspace, true, true));
    if (!S_ISDIR(routes.back().mode)) {
      throw InputError(concat("the workspace ", *request.workspace, " is not a directory"));
    }
    plan.workspace = routes.back().end;
    add_workspace_policy(plan, request, policy.workspace);
  }
  for (const auto* paths : {&request.inputs, &policy.read_only, &policy.writable}) {
    for (const auto& path : *paths) {
      routes.push_back(show(plan, path, paths == &policy.writable));
    }
  }
  plan.report = request.report_file ? absolute_path(*request.report_file) : "";
  auto own_files = policy.extended_files;
  own_files.insert(own_files.end(), {policy.file, policy.services.file, plan.report});
  for (const auto& file : own_files) {
    if (file.empty()) {
      continue;
    }
    routes.push_back(trace_path(file));
    if (in_writable_host_directory(plan, routes.back().end)) {
      add_mount(plan, {Kind::Protected, routes.back().end});
    }
  }
  for (const Route& route : routes) {
    refuse_planted_links(plan, route);
    plan.pins.insert(route.passed.begin(), route.passed.end());
  }
  add_hidden_paths(plan, policy);
}

void add_environment(Plan& plan, const Policy& policy) {
  const bool has_home = std::ranges::any_of(plan.mounts, [](const Mount& mount) {
    return mount.kind == Kind::Scratch && mount.path == kHome;
  });
  plan.environment = {{"HOME", has_home ? kHome : "/tmp"},
                      {"LANG", "C.UTF-8"},
                      {"LOGNAME", "cell"},
                      {"PATH", "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"},
                      {"PWD", plan.workspace},
                      {"USER", "cell"}};
  for (const auto& name : policy.passed_variables) {
    if (const char* value = std::getenv(name.c_str())) {
      plan.environment[name] = value;
    }
  }
  for (const auto& [name, value] : policy.set_variables) {
    plan.environment[name] = value;
  }
}

void add_limits(Plan& plan, const Limits& limits) {
  plan.limits = limits;
  plan.scratch_quota = {limits[Limit::Disk], limits[Limit::Files]};
  if (std::ranges::any_of(plan.mounts, [](const Mount& mount) {
        return mount.kind == Kind::Host && mount.writable;
      })) {
    plan.host_quota = plan.scratch_quota;
  }
  if (plan.host_quota.bytes) {
    plan.rlimits[RLIMIT_FSIZE] = *plan.host_quota.bytes;
  }
  if (limits[Limit::Descriptors]) {
    plan.rlimits[RLIMIT_NOFILE] = *limits[Limit::Descriptors];
  }
}

bool is_made_by_cell(const Mount& mount) {
  return mount.kind == Kind::Scratch || mount.kind == Kind::File || mount.kind == Kind::Link;
}

}  // namespace

Plan make_plan(const RunRequest& request, const Policy& policy, const Identity& identity) {
  Plan plan{.command = request.command, .identity = identity};
  plan.tenant = request.tenant;
  plan.task = request.task;
  plan.policy_text = policy.text;
  add_programs(plan, policy);
  add_accounts(plan, policy);
  add_kernel_interfaces(plan);
  for (const char* path : {"/tmp", "/var/tmp", "/dev/shm", kHome}) {
    add_scratch(plan, path);
  }
  add_requested_paths(plan, request, policy);
  if (!request.workspace) {
    const bool taken = std::ranges::count(plan.mounts, "/workspace", &Mount::path) > 0;
    plan.workspace = taken ? "/sandcell/workspace" : "/workspace";
    add_scratch(plan, plan.workspace);
  }
  add_environment(plan, policy);
  add_limits(plan, policy.limits);
  if (policy.limits.are_best_effort) {
    plan.best_effort = {Limit::Memory, Limit::Processes};
  }
  plan.service_policy = policy.services;
  for (const Service service : policy.services.wanted) {
    plan.services[service] = {.program = program_of(service)};
  }
  if (plan.services.contains(Service::Tools)) {
    // For clients that speak MCP only to a program that they start.
    add_mount(plan,
              {Mount::Kind::Host, "/sandcell/mcp", common::program_directory() / "sandcell-mcp"});
  }
  return plan;
}

void add_default_limits(Plan& plan) {
  constexpr uint64_t kMostTasks = 8192;
  struct sysinfo machine{};
  common::check(::sysinfo(&machine), "read the size of the memory");
  rlimit tasks{};
  common::check(::getrlimit(RLIMIT_NPROC, &tasks), "read a limit");
  for (const auto& [limit, value] :
       {std::pair<Limit, uint64_t>{Limit::Memory, machine.totalram / 4 * 3 * machine.mem_unit},
        {Limit::Processes, std::clamp<uint64_t>(tasks.rlim_cur / 2, 1, kMostTasks)}}) {
    if (!plan.limits[limit]) {
      plan.limits.tighten(limit, value);
      plan.best_effort.insert(limit);
    }
  }
}

void hide_path(Plan& plan, const std::string& path) {
  // What the cell has there can come from elsewhere on the host, as with a root of its own.
  const Mount* other = enclosing_mount(plan, path + "/.");
  if (other != nullptr && other->kind == Kind::Host && other->source != other->path) {
    if (trace_path(other->source + path.substr(other->path.size())).error != ENOENT) {
      add_mount(plan, {Kind::Hidden, path});
    }
    return;
  }
  const Route route = trace_path(path);
  if (route.error == ENOENT || route.error == ENOTDIR) {
    return;
  }
  // A directory that is closed now could be opened by its owner, the workload: `end` covers it.
  const Mount* above = enclosing_mount(plan, route.end);
  const bool shown = std::ranges::any_of(plan.mounts, [&](const Mount& mount) {
    return mount.kind == Kind::Host && mount.path == route.end;
  });
  if (shown || (above != nullptr && above->kind == Kind::Host)) {
    add_mount(plan, {Kind::Hidden, route.end});
    plan.pins.insert(route.passed.begin(), route.passed.end());
  }
}

void add_mount(Plan& plan, Mount mount) {
  if (mount.kind == Kind::Host) {
    std::erase_if(plan.mounts, [&](const Mount& other) {
      return other.path == mount.path ||
             (is_made_by_cell(other) && is_within(other.path, mount.path));
    });
  } else if (is_made_by_cell(mount)) {
    const Mount* above = enclosing_mount(plan, mount.path);
    if ((above != nullptr && above->kind != Kind::Scratch) ||
        std::ranges::count(plan.mounts, mount.path, &Mount::path) > 0) {
      return;
    }
  }
  const auto place = std::ranges::upper_bound(plan.mounts, mount.path, {}, &Mount::path);
  plan.mounts.insert(place, std::move(mount));
}

const Mount* enclosing_mount(const Plan& plan, const std::string& path) {
  for (auto above = parent_of(path); above != "/"; above = parent_of(above)) {
    const auto after = std::ranges::upper_bound(plan.mounts, above, {}, &Mount::path);
    if (after != plan.mounts.begin() && after[-1].path == above) {
      return &after[-1];
    }
  }
  return nullptr;
}

bool in_writable_host_directory(const Plan& plan, const std::string& path) {
  return std::ranges::any_of(plan.mounts, [&](const Mount& mount) {
    return mount.kind == Kind::Host && mount.writable && path != mount.path &&
           is_within(path, mount.path);
  });
}

}  // namespace cell
