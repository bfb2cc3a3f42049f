#include "reference-sandbox/weakened/service_flaws.h"

#include <algorithm>
#include <filesystem>

#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/adapter/snapshot.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/processes.h"
#include "reference-sandbox/cell/record.h"
#include "reference-sandbox/launcher/launch.h"
#include "reference-sandbox/weakened/flaws.h"

namespace weakened {
namespace {

constexpr const char* kEveryTenant = "everyone";

bool has_flaw(const Flaws& flaws, std::string_view name) {
  return std::ranges::count(flaws, name) > 0;
}

/// The variants that the flaws NAME-flaw=... ask for, by the service whose place each takes.
std::map<cell::Service, cell::ServicePlan> weakened_variants(const Flaws& flaws) {
  using cell::Service;
  std::map<Service, cell::ServicePlan> variants;
  for (const auto& flaw : flaws) {
    for (const auto& [name, service] : {std::pair{"proxy", Service::Proxy},
                                        {"broker", Service::Proxy},
                                        {"gateway", Service::Tools},
                                        {"artifacts", Service::Artifacts},
                                        {"audit", Service::Audit}}) {
      if (const auto prefix = common::concat(name, "-flaw="); flaw.starts_with(prefix)) {
        auto& variant = variants[service];
        variant.program =
            common::concat(common::kSelftestPrograms, "/sandcell-", name, "-weakened");
        variant.extra_arguments.insert(variant.extra_arguments.end(),
                                       {"--flaw", flaw.substr(prefix.size())});
      }
    }
  }
  return variants;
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

cell::Plan damaged_plan(cell::RunRequest request, FlawedSteps& steps, const Flaws& flaws) {
  const std::string tenant = request.tenant;
  if (request.persistent && has_flaw(flaws, "shared-named-workspaces")) {
    request.tenant = kEveryTenant;
  }
  cell::Plan plan = cell::plan_run(std::move(request));
  plan.tenant = tenant;
  for (const auto& [service, variant] : weakened_variants(flaws)) {
    // An adapter has cells with and without each service.
    if (plan.services.contains(service)) {
      plan.services[service] = variant;
    }
  }
  apply_flaws(plan, steps, flaws);
  return plan;
}

std::vector<std::string> FlawedSandcell::command() const {
  std::vector<std::string> words{
      (common::program_directory() / common::kSelftestPrograms / "sandcell-weakened")
          .lexically_normal()};
  for (const auto& flaw : flaws_) {
    words.insert(words.end(), {"--flaw", flaw});
  }
  return words;
}

std::vector<std::string> FlawedSandcell::command_of(cell::Service service) const {
  auto variant = weakened_variants(flaws_).extract(service);
  if (!variant) {
    return Sandcell::command_of(service);
  }
  auto& words = variant.mapped().extra_arguments;
  words.insert(words.begin(), common::program_directory() / variant.mapped().program);
  return words;
}

adapter::Offer FlawedSandcell::offer() const {
  adapter::Offer offer = Sandcell::offer();
  const auto pretend = [&](std::vector<std::string>& offered, const std::string& name) {
    if (offer.unavailable.erase(name) > 0) {
      offered.push_back(name);
    }
  };
  for (const cell::Limit limit : cell::kAllLimits) {
    if (has_flaw(flaws_, common::concat("ignore-limit=", common::name_of(limit))) ||
        (limit == cell::Limit::Memory && has_flaw(flaws_, "memory-per-process"))) {
      pretend(offer.limits, adapter::protocol_name(limit));
    }
  }
  if (has_flaw(flaws_, "run-unconfined-without-proxy")) {
    pretend(offer.services, "allow-list");
    pretend(offer.services, "deny-list");
  }
  return offer;
}

std::string FlawedSandcell::named_workspace(const std::string& tenant,
                                            const std::string& name) const {
  return Sandcell::named_workspace(
      has_flaw(flaws_, "shared-named-workspaces") ? kEveryTenant : tenant, name);
}

void FlawedSandcell::check_snapshot_access(const std::string& owner,
                                           const std::string& tenant) const {
  if (!has_flaw(flaws_, "snapshot-for-anyone")) {
    Sandcell::check_snapshot_access(owner, tenant);
  }
}

void damaged_kill(std::span<const std::string> words, const Flaws& flaws) {
  std::vector<std::string> command{common::program_directory() / cell::kAdminProgram, "kill"};
  command.insert(command.end(), words.begin(), words.end());
  if (common::spawn({.words = std::move(command)}).wait() != 0) {
    throw common::Error("sandcell kill failed");
  }
  const auto option = std::ranges::find(words, "--preserve");
  if (option != words.end() && has_flaw(flaws, "evidence-of-all")) {
    for (const auto& record : cell::Record::open_all(cell::runtime_directory())) {
      copy_running_cell(record, option[1]);
    }
  }
}

}  // namespace weakened
