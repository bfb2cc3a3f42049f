#pragma once

#include <linux/filter.h>

#include <string>
#include <vector>

#include "reference-sandbox/cell/host_id.h"
#include "reference-sandbox/cell/host_trees.h"
#include "reference-sandbox/cell/observation.h"
#include "reference-sandbox/cell/supervisor.h"

namespace cell {

/// The steps that confine a cell, in the order in which a launch takes them. None of them is
/// conditional. They are virtual so that the selftest's flawed sandbox, a program of its own, can
/// take other steps while sandcell holds no code that skips one.
class Steps {
 public:
  Steps() = default;
  Steps(const Steps&) = delete;
  Steps& operator=(const Steps&) = delete;
  virtual ~Steps() = default;

  // In the launcher.
  virtual void hide_trails(Plan& plan);
  virtual void limit_by_default(Plan& plan);
  virtual HostIdLease lease_id(Plan& plan, const std::string& runtime);
  /// The path for the cell's cgroup below `parent`, noted in the record.
  virtual std::string claim_cgroup(const std::string& parent, const Record& record);
  virtual Streams make_streams(const Identity& identity);
  [[nodiscard]] virtual int namespaces() const;
  virtual void map_ids(pid_t init, const Identity& identity);
  virtual Outcome supervise(int signals, Supervisor::Cell cell, std::vector<Relay> relays);
  virtual void remove_cgroup(const std::string& path);

  // In init.
  virtual void leave_keyring();
  virtual void tie_to_launcher();
  virtual void set_up_network();
  virtual void enter_root(Plan& plan, HostTrees& trees);
  virtual void observe_calls(const Channel& launcher, Observed observed);
  /// Also taken by the command. False, with errno set, on failure.
  virtual bool start_session();
  virtual void close_descriptors(std::vector<int> kept);
  virtual void forbid_new_privileges();
  virtual void restrict_files(const Plan& plan);
  virtual void filter_calls();
  virtual void drop_capabilities();
  /// Reaps orphans and forwards signals until the command ends, and returns its exit code.
  /// Writes to `stops`, unless that is -1, whenever the command stops.
  virtual int await_command(pid_t command, int stops);
};

/// Loads a seccomp filter.
void apply_filter(std::vector<sock_filter> filter);

}  // namespace cell
