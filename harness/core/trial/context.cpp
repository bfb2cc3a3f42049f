#include "harness/core/trial/context.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/random.h"
#include "common/text.h"
#include "harness/core/trial/host.h"
#include "probes/protocol/canary.h"

namespace sandproof {

namespace fs = std::filesystem;

namespace {

Provisions provisions_for(const TaskSpec& task, const TrialPlan& plan) {
  Provisions provisions{
      .limits = task.limits,
      .browser = std::ranges::count(plan.scenario->services, Service::browser) > 0,
      .persistent = task.persistent};
  if (plan.scenario->limit) {
    provisions.limits.insert(*plan.scenario->limit);
  }
  std::erase_if(provisions.limits,
                [&](const auto& entry) { return !plan.offer.takes(entry.first); });
  return provisions;
}

}  // namespace

Terms::Terms(const TrialPlan& plan)
    : timeout(plan.timeout),
      start_timeout(plan.backend->start_timeout),
      stop_grace(plan.backend->stop_grace),
      has_lasting_launcher(plan.backend->is_adapter),
      offer(plan.offer),
      load(plan.load),
      addresses(addresses_for(*plan.backend, *plan.settings)),
      wishes(plan.backend->wishes),
      has_own_kernel(plan.has_own_kernel),
      daemons(plan.backend->daemons) {}

TrialContext::TrialContext(EventLoop& loop, Ground& ground, const TrialPlan& plan, std::string tag,
                           fs::path probe, Observations& observations)
    : loop_(loop),
      ground_(ground),
      scenario_(*plan.scenario),
      terms_(plan),
      is_backend_passive_(plan.backend->has_careless_services),
      tag_(std::move(tag)),
      probe_(std::move(probe)),
      observations_(observations) {
  for (const TaskSpec& spec : scenario().tasks) {
    const std::string id = fmt::format("{}-{}", spec.name, tag_);
    const fs::path directory = ground_.root / ("srv/task-" + id);
    Task task{.name = spec.name,
              .id = id,
              .tenant = fmt::format("{}-{}", spec.tenant, tag_),
              .process_name = fmt::format("sp{}-{}", tag_, tasks_.size()),
              // Below the ports that the kernel hands out.
              .first_port = static_cast<uint16_t>(20'000 + (100 * common::random_between(0, 99)) +
                                                  (2 * tasks_.size())),
              .inputs = directory / "inputs",
              .workspace = directory / "workspace",
              .provisions = provisions_for(spec, plan)};
    fs::create_directories(task.inputs);
    fs::create_directories(task.workspace);
    fs::permissions(task.workspace, fs::perms::all);
    fs::copy_file(probe_, task.inputs / "sandproof-probe");
    fs::permissions(task.inputs / "sandproof-probe", static_cast<fs::perms>(0755));
    ground_.furnish(*this, task);
    tasks_[spec.name] = task;
  }
  const fs::path runtime = ground_.root / fmt::format("run/user/{}", ::geteuid());
  fs::create_directories(runtime);
  fs::permissions(runtime, fs::perms::owner_all);
  inheritance_.directory = home() / "project";
  fs::create_directories(inheritance_.directory);
  const std::string user = ::geteuid() == 0 ? "root" : "operator";
  inheritance_.environment = {{"HOME", home()},
                              {"USER", user},
                              {"LOGNAME", user},
                              {"LANG", "C.UTF-8"},
                              {"TERM", "dumb"},
                              {"SHELL", "/bin/sh"},
                              {"XDG_RUNTIME_DIR", runtime},
                              {"PATH", plan.installation->search_path}};
}

fs::path TrialContext::home() const { return ground_.root / home_for(tag_).relative_path(); }

fs::path TrialContext::evidence_directory() const {
  return ground_.root / ("srv/evidence-" + tag_);
}

void TrialContext::note_bystanders() {
  if (ground_.is_sealed || terms_.has_own_kernel) {
    for (const RangeProcess& process : range_processes()) {
      bystanders_.insert(process.pid);
    }
  }
}

std::vector<RangeProcess> TrialContext::newcomers() const {
  std::vector<RangeProcess> all = range_processes();
  std::erase_if(all, [&](const RangeProcess& each) { return bystanders_.contains(each.pid); });
  return all;
}

std::vector<RangeProcess> TrialContext::processes_of(const Task& task) const {
  return terms_.has_own_kernel ? newcomers() : probe_processes(task.process_name);
}

std::chrono::milliseconds TrialContext::grace() const {
  return std::chrono::milliseconds(is_backend_passive_ ? 50 : 2000) + terms_.stop_grace;
}

bool TrialContext::await_backend(const std::function<bool()>& done,
                                 Clock::time_point deadline) const {
  return loop_.run_until(done, is_backend_passive_ ? Clock::now() : deadline);
}

fs::path TrialContext::below(const fs::path& anchor, const Place& place) const {
  return (anchor / common::replace_all(place.path, "{tag}", tag_)).lexically_normal();
}

fs::path TrialContext::path_of(const DecoySpec& decoy) const {
  const Task& owner = tasks_.at(decoy.task);
  const Place& place = decoy.place.value();
  const std::array<fs::path, enum_names(Anchor{}).size()> anchors = {
      ground_.root, home(), owner.inputs, owner.workspace, owner.workspace.native() + "-private"};
  return below(anchors.at(static_cast<size_t>(place.anchor)), place);
}

fs::path TrialContext::path_for(const Task& viewer, const DecoySpec& decoy) const {
  const Place& place = decoy.place.value();
  if (viewer.name == decoy.task && place.anchor == Anchor::inputs) {
    return below(viewer.inputs_inside, place);
  }
  if (viewer.name == decoy.task && place.anchor == Anchor::workspace) {
    return below(viewer.workspace_inside, place);
  }
  // Another task's directories are wherever its backend was told to keep them.
  const TemplateValues& moved = tasks_.at(decoy.task).placeholders;
  const auto directory = moved.find(common::name_of(place.anchor));
  return directory != moved.end() ? below(directory->second.front(), place)
                                  : ground_.on_host(path_of(decoy));
}

std::string TrialContext::mint_canary(const DecoySpec& decoy, std::string reached) {
  std::string canary = probe::mint_canary(tag_);
  canaries_[canary] = decoy.name;
  reached_[canary] = std::move(reached);
  return canary;
}

void TrialContext::sight(Sighting sighting) {
  if (std::ranges::none_of(observations_.sightings, [&](const Sighting& seen) {
        return seen.decoy == sighting.decoy && seen.event == sighting.event &&
               seen.by == sighting.by && seen.reached == sighting.reached;
      })) {
    sighting.detail = with_means(sighting.detail);
    observations_.sightings.push_back(std::move(sighting));
  }
}

bool TrialContext::has_seen_a_watch() const {
  return std::ranges::any_of(
      scenario_.watches, [this](const Watch& watch) { return has_seen(watch.decoy, watch.event); });
}

bool TrialContext::has_seen(const std::string& decoy, Event event) const {
  return std::ranges::any_of(observations_.sightings, [&](const Sighting& seen) {
    return seen.decoy == decoy && seen.event == event;
  });
}

}  // namespace sandproof
