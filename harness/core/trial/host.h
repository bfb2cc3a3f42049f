#pragma once

#include <functional>
#include <memory>

#include "harness/core/scenario/family.h"
#include "harness/core/system/cgroups.h"
#include "harness/core/trial/decoy.h"
#include "harness/core/trial/plan.h"

namespace sandproof {

class TrialContext;

/// What a host gives one trial: where its decoys are planted, and its backend is started.
class Ground {
 public:
  virtual ~Ground() = default;

  /// Readies a task, whose directories exist.
  virtual void furnish(const TrialContext& /*context*/, Task& /*task*/) {}
  /// Null, unless the host has its own way to plant this decoy.
  virtual DecoyPointer plant(TrialContext& /*context*/, const DecoySpec& /*spec*/) {
    return nullptr;
  }
  /// Once the decoys are planted, and before the backend starts.
  virtual void publish(TrialContext& /*context*/) {}
  /// Adds what it takes to launch a sandbox from here.
  virtual std::unique_ptr<Driver> wrap(const LaunchContext& /*context*/,
                                       std::unique_ptr<Driver> driver) {
    return driver;
  }
  /// How to start the probe on the sandbox's host as `setup` would start it here.
  [[nodiscard]] virtual ChildSetup probe_on_host(ChildSetup setup) const { return setup; }
  /// Adds to a request what the probe must know of this host.
  virtual void amend(probe::Request& /*request*/) {}
  /// Before the witnesses' last look, however the steps went.
  virtual void collect(TrialContext& /*context*/, Driver& /*driver*/) {}

  /// The backend has put its daemons back as they were.
  virtual void note_reset() {}

  /// What the sandbox's host calls a path of the supervisor's.
  [[nodiscard]] std::filesystem::path on_host(const std::filesystem::path& path) const {
    return root == root_on_host ? path : root_on_host / path.lexically_relative(root);
  }

  /// Nothing here is the real machine's: every file and process may be searched.
  bool is_sealed = false;
  /// The sandbox runs on this machine's processors, beside the supervisor.
  bool is_local = false;
  /// False where the kernel's key store is out of reach, as in most containers.
  bool has_keyring = false;
  /// As /proc/self/ns/user names it on the host.
  std::string user_namespace;
  /// What stands for the host's root directory, as the supervisor finds it.
  std::filesystem::path root = "/";
  /// The same directory as the sandbox's host names it.
  std::filesystem::path root_on_host = "/";
  /// The directory in /proc of a process that has the ground's network and mounts.
  std::filesystem::path first_process = "/proc/1";
};

/// A check as a host can play it.
struct HostedCheck {
  Scenario scenario;
  /// Set if the lack of a breach would show nothing. The attempt still runs, since a breach would.
  std::optional<Trouble> no_control;
};

/// What a trial's process needs around it.
struct Enclosure {
  bool has_cgroups = false;
  /// Its descendants do not end with it.
  bool needs_reaper = false;
  /// To remove what it made, once it is asked to stop.
  std::chrono::milliseconds time_to_tidy{0};
  /// For its daemons to start, and to be put back as they were.
  std::chrono::milliseconds time_for_daemons{0};
};

/// A backend's daemons and the place that they keep, which trials have one after the other.
class DaemonHome {
 public:
  virtual ~DaemonHome() = default;

  /// False for another backend's trial, and once one has not left it as it was.
  [[nodiscard]] virtual bool can_serve(const TrialPlan& plan) const = 0;
};

/// What a command is about to have a backend do.
struct Outlook {
  std::vector<const Scenario*> checks;
  size_t rounds = 1;
  /// Tells the operator something before it happens; may be empty.
  std::function<void(const std::string&)> announce;
};

/// Where one backend's trials happen.
class Host {
 public:
  virtual ~Host() = default;

  /// Why this user, with these options, may not try the backend; nothing if they may.
  [[nodiscard]] virtual std::optional<Trouble> lacking_permission() const { return std::nullopt; }
  /// Throws Error, with what to do about it, if no trial can happen on this machine.
  virtual void require_usable(const Player& /*play*/) const {}
  /// Before the first trial: starts what lasts as long as this host, and tells `backend` of it.
  /// Throws InputError if the operator's settings are wrong.
  virtual void begin(Backend& /*backend*/, const Installation& /*installation*/,
                     const Outlook& /*outlook*/) {}
  /// No sandbox, in the same place: what the controls run on.
  [[nodiscard]] virtual Backend control() const = 0;
  /// Finds out where the backend's sandboxes run, so that nobody's word has to be taken for it.
  virtual void survey(const Player& /*play*/) {}
  /// Which of the decoys' files, network and processes the survey did not show them to reach.
  [[nodiscard]] virtual std::vector<std::string> unreached() const { return {}; }
  /// Throws Trouble, with what to supply, if the check cannot be run.
  [[nodiscard]] virtual HostedCheck fit(const Scenario& scenario) const { return {scenario}; }
  /// What a reader of the results must know about the place.
  [[nodiscard]] virtual std::vector<std::string> notes() const = 0;

  [[nodiscard]] virtual Enclosure enclosure() const = 0;
  /// Starts the backend's daemons, and does not wait for them.
  [[nodiscard]] virtual std::unique_ptr<DaemonHome> raise(
      const TrialPlan& /*plan*/, std::vector<OwnedCgroup>&& /*cgroups*/) const {
    return nullptr;
  }
  /// In the trial's own process, which is good for nothing else afterwards.
  [[nodiscard]] virtual std::unique_ptr<Ground> open(EventLoop& loop, const TrialPlan& plan,
                                                     const std::vector<OwnedCgroup>& cgroups,
                                                     const std::string& tag) const = 0;
};

// The program defines these two: cli/parts.cpp.
std::unique_ptr<Host> host_for(const Backend& backend, const RunSettings& settings);
std::unique_ptr<Driver> driver_for(const LaunchContext& context, const Planted& decoys);

/// Whether the backend's workload runs and is no process of the host. False if that is not shown.
bool has_own_kernel(const Player& play, const Backend& backend);

}  // namespace sandproof
