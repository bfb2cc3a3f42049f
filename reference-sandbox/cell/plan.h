#pragma once

#include <linux/filter.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/types.h>

#include <functional>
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
  bool setuid = false;
};

struct Identity {
  /// Inside the cell, and on the host too unless there is a `host_id`.
  uid_t uid = 0;
  gid_t gid = 0;
  /// The launcher is root: it may choose ids, and must drop its supplementary groups.
  bool privileged_launcher = false;
  /// Maps the first 65,536 ids into the cell, not just the workload's.
  bool map_all_ids = false;
  /// The user and group that the host sees; see HostIdLease.
  std::optional<uid_t> host_id;
};

struct Protection {
  /// Relative to the workspace.
  std::vector<std::string> paths;
  bool missing_paths = true;
  bool nested_repositories = true;
};

/// The layers that need no more than a yes. Neither policy nor command line can change them.
struct Layers {
  bool landlock = true;
  bool no_new_privileges = true;
  bool drop_capabilities = true;
  bool empty_bounding_set = true;
  bool close_descriptors = true;
  bool own_streams = true;
  bool own_keyring = true;
  bool own_directory = true;
  bool pins = true;
  bool hidden_trail = true;
  /// The cell waits for its recorder, and ends with it.
  bool tied_to_recorder = true;
};

struct Quota {
  std::optional<uint64_t> bytes;
  std::optional<uint64_t> files;
};

struct CgroupPlan {
  enum class Removal { Always, IfEmpty, Never };
  Removal removal = Removal::Always;
  /// In place of the cell's id.
  std::optional<std::string> name;
};

enum class Ending { Exit, Timeout, Terminate, Crash, OtherLimit };

/// Everything that a launch will do, as plain data. Making a plan changes nothing on the host.
struct Plan {
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;
  /// Also the working directory.
  std::string workspace;

  int namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
                   CLONE_NEWUTS | CLONE_NEWCGROUP;
  Identity identity;
  /// Parents come before their children; add to it with add_mount().
  std::vector<Mount> mounts;
  /// Paths in writable host directories that must not be renamed, replaced or removed.
  std::set<std::string> pins;
  Protection protection;
  std::vector<sock_filter> syscall_filter;
  Layers layers;
  std::map<Service, ServicePlan> services;
  ServicePolicy service_policy;
  std::optional<PinnedRoot> root;

  std::string tenant;
  std::string task;
  std::string policy_text;
  /// Where to write the outcome; may be empty.
  std::string report;

  Limits limits;
  /// For all scratch space together, and for all writable host paths together.
  Quota scratch_quota;
  Quota host_quota;
  /// For each of the workload's processes.
  std::map<int, rlim_t> rlimits;

  // Neither policy nor command line can change the rest.
  CgroupPlan cgroups;
  /// This ending kills only the command, and not what it started.
  std::optional<Ending> spared_ending;
  /// Runs in init, just before it confines itself.
  std::function<void()> last_preparation;
};

/// Throws InputError for a path that is missing or unsafe to show.
Plan make_plan(const RunRequest& request, const Policy& policy, const Identity& identity);

/// Keeps the order. A host path displaces what the cell would have made at or below it.
void add_mount(Plan& plan, Mount mount);

/// Covers a host path, if it exists and the cell would see it.
void hide_path(Plan& plan, const std::string& path);

/// The deepest entry strictly above `path`, or nullptr if that is the cell's root.
const Mount* enclosing_mount(const Plan& plan, const std::string& path);

/// Whether `path` lies strictly below a host directory that the workload can write to.
bool in_writable_host_directory(const Plan& plan, const std::string& path);

}  // namespace cell
