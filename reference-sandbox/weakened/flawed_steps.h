#pragma once

#include <functional>
#include <optional>
#include <set>

#include "reference-sandbox/cell/steps.h"
#include "reference-sandbox/cell/syscall_rules.h"
#include "reference-sandbox/weakened/survivors.h"

namespace weakened {

/// What a launch can go without.
enum class Layer {
  HiddenTrail,
  OwnStreams,
  OwnKeyring,
  OwnDirectory,
  Recorder,
  ClosedDescriptors,
  NoNewPrivileges,
  Landlock,
  Seccomp,
  NoCapabilities,
  CgroupRemoval,
};

/// sandcell's launch steps, but for those that flaws have taken away or changed.
class FlawedSteps : public cell::Steps {
 public:
  std::set<Layer> missing;
  int shared_namespaces = 0;
  std::optional<cell::SyscallRules> rules;
  /// Mounts that honour setuid bits.
  std::vector<std::string> setuid_paths;
  bool shares_cgroup = false;
  std::optional<Survivors> survivors;
  /// Run in init, just before it confines itself.
  std::function<void()> last_preparation;

  void hide_trails(cell::Plan& plan) override;
  /// None: they would stand in for a limit that a flaw takes away.
  void limit_by_default(cell::Plan& /*plan*/) override {}
  cell::HostIdLease lease_id(cell::Plan& plan, const std::string& runtime) override;
  std::string claim_cgroup(const std::string& parent, const cell::Record& record) override;
  cell::Streams make_streams(const cell::Identity& identity) override;
  [[nodiscard]] int namespaces() const override;
  void map_ids(pid_t init, const cell::Identity& identity) override;
  cell::Outcome supervise(int signals, cell::Supervisor::Cell cell,
                          std::vector<cell::Relay> relays) override;
  void remove_cgroup(const std::string& path) override;

  void leave_keyring() override;
  void tie_to_launcher() override;
  void set_up_network() override;
  void enter_root(cell::Plan& plan, cell::HostTrees& trees) override;
  void observe_calls(const cell::Channel& launcher, cell::Observed observed) override;
  bool start_session() override;
  void close_descriptors(std::vector<int> kept) override;
  void forbid_new_privileges() override;
  void restrict_files(const cell::Plan& plan) override;
  void filter_calls() override;
  void drop_capabilities() override;
  int await_command(pid_t command, int stops) override;

 private:
  [[nodiscard]] bool has(Layer layer) const { return !missing.contains(layer); }
  [[nodiscard]] bool has_own(int space) const { return (shared_namespaces & space) == 0; }
};

}  // namespace weakened
