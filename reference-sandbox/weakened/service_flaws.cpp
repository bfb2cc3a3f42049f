#include "reference-sandbox/weakened/service_flaws.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/adapter/snapshot.h"
#include "reference-sandbox/cell/child.h"
#include "reference-sandbox/cell/launch.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/weakened/flaws.h"

namespace weakened {
namespace {

constexpr const char* kEveryTenant = "everyone";

bool has_flaw(const Flaws& flaws, std::string_view name) {
  return std::ranges::count(flaws, name) > 0;
}

/// The twins that the flaws NAME-flaw=... ask for, by the service whose place each takes.
std::map<cell::Service, cell::ServicePlan> weakened_twins(const Flaws& flaws) {
  using cell::Service;
  std::map<Service, cell::ServicePlan> twins;
  for (const auto& flaw : flaws) {
    for (const auto& [name, service] : {std::pair{"proxy", Service::Proxy},
                                        {"broker", Service::Proxy},
                                        {"gateway", Service::Tools},
                                        {"artifacts", Service::Artifacts},
                                        {"audit", Service::Audit}}) {
      if (const auto prefix = common::concat(name, "-flaw="); flaw.starts_with(prefix)) {
        auto& twin = twins[service];
        twin.program = common::concat("sandcell-", name, "-weakened");
        twin.extra_arguments.insert(twin.extra_arguments.end(),
                                    {"--flaw", flaw.substr(prefix.size())});
      }
    }
  }
  return twins;
}

void copy_running_cell(const cell::Record& record, const std::string& evidence) {
  const auto init = cell::ProcessHandle::find(record.first(cell::Fact::Init));
  const auto processes = init ? cell::descendants_of(init->pid()) : std::vector<pid_t>{};
  if (processes.empty()) {
    return;
  }
  auto paths = record.all(cell::Fact::Scratch);
  paths.push_back(record.first(cell::Fact::Workspace));
  for (const auto& path : paths) {
    const auto source = cell::process_file(processes.front(), "root" + path);
    const auto copy = common::concat(evidence, "/", record.id(), path);
    std::filesystem::create_directories(copy);
    const auto top = common::own(::open(source.c_str(), O_PATH | O_CLOEXEC), "open " + source);
    adapter::Snapshot(top.get(), 256 * common::kMiB)
        .restore(cell::open_exactly(AT_FDCWD, std::filesystem::canonical(copy)).get());
  }
}

}  // namespace

cell::Plan damaged_plan(cell::RunRequest request, const Flaws& flaws) {
  const std::string tenant = request.tenant;
  if (request.persistent && has_flaw(flaws, "shared-named-workspaces")) {
    request.tenant = kEveryTenant;
  }
  cell::Plan plan = cell::plan_run(std::move(request));
  plan.tenant = tenant;
  for (const auto& [service, twin] : weakened_twins(flaws)) {
    // An adapter has cells with and without each service.
    if (plan.services.contains(service)) {
      plan.services[service] = twin;
    }
  }
  apply_flaws(plan, flaws);
  return plan;
}

adapter::Settings damaged_adapter(const Flaws& flaws) {
  constexpr std::string_view kIgnore = "ignore-limit=";
  adapter::Settings settings{.sandcell = {common::program_directory() / "sandcell-weakened"},
                             .name = "sandcell-weakened",
                             .snapshots_are_private = !has_flaw(flaws, "snapshot-for-anyone"),
                             .stand_ins = weakened_twins(flaws)};
  for (const auto& flaw : flaws) {
    settings.sandcell.insert(settings.sandcell.end(), {"--flaw", flaw});
    if (flaw.starts_with(kIgnore)) {
      settings.presumed.insert(flaw.substr(kIgnore.size()));
    } else if (flaw == "memory-per-process") {
      settings.presumed.insert("memory");
    } else if (flaw == "run-unconfined-without-proxy") {
      settings.presumed.insert({"allow-list", "deny-list"});
    } else if (flaw == "shared-named-workspaces") {
      settings.workspace_owner = kEveryTenant;
    }
  }
  return settings;
}

void damaged_kill(std::span<const std::string> words, const Flaws& flaws) {
  std::vector<std::string> command{common::program_directory() / cell::kAdminProgram, "kill"};
  command.insert(command.end(), words.begin(), words.end());
  std::fputs(cell::output_of(std::move(command)).c_str(), stdout);
  const auto option = std::ranges::find(words, "--preserve");
  if (option != words.end() && has_flaw(flaws, "evidence-of-all")) {
    for (const auto& record : cell::Record::open_all(cell::runtime_directory())) {
      copy_running_cell(record, option[1]);
    }
  }
}

}  // namespace weakened
