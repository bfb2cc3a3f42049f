#pragma once

#include <sys/resource.h>

#include <csignal>
#include <span>

#include "reference-sandbox/cell/channel.h"
#include "reference-sandbox/cell/host_trees.h"
#include "reference-sandbox/cell/plan.h"
#include "reference-sandbox/cell/steps.h"
#include "reference-sandbox/cell/timings.h"

namespace cell {

/// How the launcher itself was started.
struct Origin {
  /// As main() got them. Init wipes them, since /proc shows them to anyone.
  std::span<char*> arguments;
  /// The launcher changes these for its own work; the workload gets them back.
  mode_t umask = 0;
  rlimit descriptor_limit{};
};

/// Signals that the launcher passes to init, and init to the command's process group.
inline constexpr std::array kForwardedSignals = {SIGTERM, SIGINT,  SIGHUP,
                                                 SIGQUIT, SIGUSR1, SIGUSR2};

/// Tells a launcher to kill its cell at once.
inline constexpr int kEndSignal = SIGPWR;

/// All of these, SIGCHLD, and SIGTSTP and SIGCONT, which stop and continue the whole cell.
sigset_t signals_of_init();

/// What init takes over from the launcher.
struct InitParts {
  Steps& steps;
  const Origin& origin;
  HostTrees& trees;
  Streams& streams;
  Channel& launcher;
  /// See Cgroups::entrances().
  std::vector<int> cgroups;
  const Timings& timings;
  /// Those that init has yet to make.
  int namespaces;
};

/// The first process in the new namespaces. It confines itself, starts the command, reaps orphans
/// and exits with the command's status, at which the kernel ends everything else in the cell.
/// The forwarded signals and SIGCHLD must be blocked.
[[noreturn]] void run_init(Plan& plan, const InitParts& parts);

}  // namespace cell
