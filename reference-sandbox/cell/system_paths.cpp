#include "reference-sandbox/cell/system_paths.h"

#include <algorithm>

#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"
#include "reference-sandbox/cell/tree_walk.h"

namespace cell {
namespace {

/// Programs, libraries and the parts of /etc that they need, none of which holds a secret.
constexpr std::array kSystemPaths = {"/usr",
                                     "/bin",
                                     "/sbin",
                                     "/lib",
                                     "/lib64",
                                     "/etc/alternatives",
                                     "/etc/ld.so.cache",
                                     "/etc/ssl/certs",
                                     "/etc/ssl/openssl.cnf",
                                     "/etc/pki/ca-trust",
                                     "/etc/pki/tls/certs",
                                     "/etc/fonts",
                                     "/etc/os-release",
                                     "/etc/protocols",
                                     "/etc/services"};

/// What language runtimes cannot start without. Maven's settings.xml may hold passwords.
constexpr std::array kRuntimeSettings = {
    "/etc/java*",           "/etc/maven/m2.conf",    "/etc/maven/logging",        "/etc/pki/java",
    "/etc/crypto-policies", "/etc/php/*/cli/conf.d", "/etc/php/*/mods-available", "/etc/R/ldpaths",
    "/etc/R/Makeconf",      "/etc/R/Renviron"};

/// The cell makes these itself, whatever a root directory holds.
constexpr std::array<std::string_view, 12> kCellsOwnPaths = {
    "dev",     "proc",      "sys",        "tmp",       "home",      "run",
    "var/tmp", "workspace", "etc/passwd", "etc/group", "etc/hosts", "etc/nsswitch.conf"};

void add_host_path(Plan& plan, const std::string& path) {
  const Route route = trace_path(path);
  if (route.error == 0) {
    add_links(plan, route);
    if (enclosing_mount(plan, route.end) == nullptr) {
      add_mount(plan, {Mount::Kind::Host, route.end, route.end});
    }
  }
}

WalkStep add_root_entry(Plan& plan, const TreeEntry& entry) {
  const mode_t mode = entry.status.st_mode;
  if (std::ranges::count(kCellsOwnPaths, entry.path) > 0) {
    return WalkStep::SkipContents;
  }
  if (S_ISDIR(mode)) {
    // An empty one, such as /srv, would only keep other paths from being shown below it.
    const auto inside = list_directory(open_exactly(entry.parent, entry.name).get());
    if (entry.path == "etc" || entry.path == "var" || (inside && inside->empty())) {
      return WalkStep::Continue;
    }
  }
  if (S_ISLNK(mode)) {
    add_mount(plan, {Mount::Kind::Link, "/" + entry.path, entry.link_target()});
  } else if (S_ISDIR(mode) || S_ISREG(mode)) {
    add_mount(plan,
              {Mount::Kind::Host, "/" + entry.path, child_of(plan.root->directory, entry.path)});
  }
  return WalkStep::SkipContents;
}

void add_own_root(Plan& plan, const PinnedRoot& root) {
  const Route route = trace_path(root.directory);
  if (route.error != 0 || !S_ISDIR(route.mode)) {
    throw common::InputError("the root directory " + root.directory + " is not a directory",
                             "Correct \"directory\" in the policy's [root] table.");
  }
  plan.root = {route.end, root.digest};
  walk_tree(open_exactly(AT_FDCWD, route.end).get(),
            {[&](const TreeEntry& entry) { return add_root_entry(plan, entry); },
             [&](const std::string& path) {
               throw common::InputError("cannot list " + child_of(route.end, path));
             }});
}

}  // namespace

void add_links(Plan& plan, const Route& route) {
  for (const auto& link : route.links) {
    add_mount(plan, {Mount::Kind::Link, link.path, link.target});
  }
}

void add_programs(Plan& plan, const Policy& policy) {
  if (policy.root) {
    add_own_root(plan, *policy.root);
    return;
  }
  for (const char* path : kSystemPaths) {
    add_host_path(plan, path);
  }
  for (const char* pattern : kRuntimeSettings) {
    for (const auto& path : matching_paths(pattern)) {
      add_host_path(plan, path);
      if (path.starts_with("/etc/java")) {
        hide_path(plan, path + "/management/jmxremote.password");
      }
    }
  }
  for (const auto& path : policy.system) {
    const auto end = trace_path(path).end;
    if (end == "/" || is_within(end, "/dev") || is_within(end, "/proc")) {
      throw common::InputError(
          common::concat("cannot show ", path, ": it would expose the host's kernel interfaces"),
          "Name the directories that the command needs.");
    }
    add_host_path(plan, path);
  }
}

void verify_root(const Plan& plan) {
  if (!plan.root) {
    return;
  }
  const std::string& directory = plan.root->directory;
  for (const Mount& mount : plan.mounts) {
    if (mount.kind == Mount::Kind::Host && mount.writable &&
        (is_within(directory, mount.source) || is_within(mount.source, directory))) {
      throw common::InputError(
          common::concat("the root directory ", directory, " overlaps the writable ", mount.source),
          "Keep it where no cell can write.");
    }
  }
  const auto [status, found] = common::run_to_end(
      {.words = {common::program_directory() / kAdminProgram, "digest", directory}});
  if (status != 0) {
    throw common::Error("cannot take the digest of the root directory " + directory);
  }
  if (common::trim(found) != plan.root->digest) {
    throw common::Error(
        common::concat("the root directory ", directory, " has the digest ", common::trim(found),
                       ", but the policy pins ", plan.root->digest),
        "Restore the directory. If it was changed on purpose, pin the new digest.");
  }
}

}  // namespace cell
