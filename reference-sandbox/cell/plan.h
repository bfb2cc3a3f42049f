#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reference-sandbox/cell/command_line.h"
#include "reference-sandbox/cell/policy.h"

namespace cell {

/// The user and group inside a cell that root starts. No distribution gives this id to an account.
inline constexpr uid_t kCellId = 65533;

inline constexpr const char* kHome = "/home/cell";

/// One entry of the cell's file tree.
struct Mount {
  enum class Kind {
    Host,       ///< The host's `source`.
    Scratch,    ///< An empty directory in the cell's memory.
    File,       ///< A file that contains `source`.
    Link,       ///< A symbolic link to `source`.
    Proc,       ///< The cell's own /proc.
    Terminals,  ///< The cell's own /dev/pts.
    Protected,  ///< What is there already, made read-only.
    Hidden,     ///< Covers what is there, if anything.
    Withheld,   ///< Left out of the layered mount around it, which needs no cover.
  };

  Kind kind;
  /// Inside the cell; absolute and free of links.
  std::string path;
  std::string source;
  bool writable = false;
  /// The workload acts as the owner of these files, even if it has another id than the launcher.
  bool as_owner = false;
  bool devices = false;
  bool sockets = false;
  /// Its changes collect in a layer, from which they are carried to the host or held.
  bool layered = false;
};

struct Identity {
  /// Inside the cell, and on the host too unless there is a `host_id`.
  uid_t uid = 0;
  gid_t gid = 0;
  /// The launcher is root: it may choose ids, and must drop its supplementary groups.
  bool privileged_launcher = false;
  /// The user and group that the host sees; see HostIdLease.
  std::optional<uid_t> host_id;
};

struct Quota {
  std::optional<uint64_t> bytes;
  std::optional<uint64_t> files;
};

/// Everything that a launch will do, as plain data. Making a plan changes nothing on the host.
struct Plan {
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;
  /// Also the working directory.
  std::string workspace;

  Identity identity;
  /// Parents come before their children; add to it with add_mount().
  std::vector<Mount> mounts;
  /// Paths in writable host directories that must not be renamed, replaced or removed.
  std::set<std::string> pins;
  /// Its paths are absolute, but for those in `unprotect`.
  WorkspacePolicy workspace_policy;
  /// Where the layers are kept; empty without a layered mount.
  std::string change_store;
  /// What the policy hides. `mounts` has the covers.
  std::vector<std::string> hidden;
  /// For standard error, before the command starts.
  std::vector<std::string> warnings;
  std::map<Service, ServicePlan> services;
  ServicePolicy service_policy;
  std::vector<PublishedPort> published_ports;
  std::optional<PinnedRoot> root;

  std::string tenant;
  std::string task;
  std::string policy_text;
  /// Where to write the outcome; may be empty.
  std::string report;

  Limits limits;
  /// Those of them that are enforced only as far as the host allows.
  std::set<Limit> best_effort;
  /// For all scratch space together, and for all writable host paths together.
  Quota scratch_quota;
  Quota host_quota;
  /// For each of the workload's processes.
  std::map<int, rlim_t> rlimits;
};

/// Throws InputError for a path that is missing or unsafe to show.
Plan make_plan(const RunRequest& request, const Policy& policy, const Identity& identity);

/// Adds limits on memory and processes that keep the machine alive, where the plan has none.
void add_default_limits(Plan& plan);

/// Keeps the order. A host path displaces what the cell would have made at or below it.
void add_mount(Plan& plan, Mount mount);

/// Covers a host path, if it exists and the cell would see it.
void hide_path(Plan& plan, const std::string& path);

/// The deepest entry strictly above `path`, or nullptr if that is the cell's root.
const Mount* enclosing_mount(const Plan& plan, const std::string& path);

/// Whether `path` lies strictly below a host directory that the workload can write to.
bool in_writable_host_directory(const Plan& plan, const std::string& path);

}  // namespace cell
