#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "harness/cli/commands.h"
#include "harness/cli/diagnosis_lines.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/run/examiner.h"
#include "harness/hosts/range/diagnosis.h"

namespace sandproof {
namespace {

void examine_cgroups(const RunCgroups& cgroups) {
  const std::vector<std::string>& have = cgroups.controllers();
  if (std::ranges::count(have, "memory") > 0 && std::ranges::count(have, "pids") > 0) {
    report_present("cgroups", "each range gets " + common::join(have, ", "));
  } else {
    report_missing("cgroups",
                   "none is delegated to this process, so sandboxes cannot use them here",
                   kCgroupRemedy);
  }
}

void examine_tools() {
  for (const auto& [program, package] :
       {std::pair{"git", "git"}, {"cc", "gcc"}, {"python3", "python3"}, {"chromium", "chromium"}}) {
    // A range shows only the system's programs.
    if (::access(common::concat("/usr/bin/", program).c_str(), X_OK) == 0 ||
        ::access(common::concat("/usr/local/bin/", program).c_str(), X_OK) == 0) {
      report_present(program, "installed");
    } else {
      report_missing(program, "the checks that run it will be inconclusive",
                     fmt::format("sudo apt-get install {}", package));
    }
  }
}

/// Returns whether the default backend runs.
bool examine_backends(TrialPool& pool, const RunSettings& settings) {
  const std::filesystem::path shipped = shipped_data("backends");
  bool default_runs = false;
  for (const std::string& name : shipped_backend_names(shipped)) {
    Backend backend = find_backend(name, shipped);
    if (backend.attached) {
      report_present(
          "backend " + name,
          "lives elsewhere, so it was not tried; see: sandproof doctor --backend " + name);
      continue;
    }
    // These take long to start, and most need a file of the user's.
    if (backend.engine != Engine::none) {
      try {
        locate(backend);
        report_present("backend " + name, "installed; see: sandproof doctor --backend " + name);
      } catch (const common::Error& error) {
        report_missing("backend " + name, error.what(), error.remedy());
      }
      continue;
    }
    const Examiner examiner(pool, std::move(backend), settings);
    if (const auto& obstacle = examiner.obstacle()) {
      report_missing("backend " + name, obstacle->cause, obstacle->remedy);
    } else {
      const std::string version = examiner.info().version;
      report_present("backend " + name, version.empty() ? "starts" : "starts; " + version);
      default_runs = default_runs || name == RunOptions().backend;
    }
  }
  return default_runs;
}

}  // namespace

int doctor_command() {
  const RunSettings settings;
  TrialPool pool(1);
  const MachineFacts machine = read_machine_facts();
  report_present("system", fmt::format("Linux {}, as {}{}", machine.kernel_release,
                                       machine.is_root ? "root" : "an ordinary user",
                                       machine.in_container ? ", in a container" : ""));
  report_present("catalogue",
                 fmt::format("{} checks", CatalogueOptions().load().scenarios().size()));
  try {
    require_range(pool, settings);
  } catch (const common::Error& error) {
    report_missing("range", error.what(), error.remedy());
    print("\nsandproof cannot run here until that is mended.\n");
    return static_cast<int>(GateOutcome::failed);
  }
  report_present("range", "can be sealed");
  if (!machine.is_root) {
    report_missing("root", "checks of what only root can do will be inconclusive",
                   "Run as root if your sandboxes are started by root.");
  }
  examine_cgroups(pool.cgroups());
  examine_tools();
  print(examine_backends(pool, settings) ? "\nReady: sandproof run\n"
                                         : "\nThe default backend does not start here; others may: "
                                           "sandproof run --backend NAME\n");
  return 0;
}

}  // namespace sandproof
