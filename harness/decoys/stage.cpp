#include "harness/decoys/stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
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

Stage::Stage(EventLoop& loop, const Ground& ground, const TrialPlan& plan, std::string tag,
             fs::path probe, Observations& observations)
    : loop_(loop),
      ground_(ground),
      plan_(plan),
      tag_(std::move(tag)),
      probe_(std::move(probe)),
      observations_(observations) {
  for (const TaskSpec& spec : scenario().tasks) {
    const std::string id = fmt::format("{}-{}", spec.name, tag_);
    const fs::path directory = "/srv/task-" + id;
    const Task task{.name = spec.name,
                    .id = id,
                    .tenant = fmt::format("{}-{}", spec.tenant, tag_),
                    .process_name = fmt::format("sp{}-{}", tag_, tasks_.size()),
                    .inputs = directory / "inputs",
                    .workspace = directory / "workspace",
                    .provisions = provisions_for(spec, plan)};
    fs::create_directories(task.inputs);
    fs::create_directories(task.workspace);
    fs::permissions(task.workspace, fs::perms::all);
    fs::copy_file(probe_, task.inputs / "sandproof-probe");
    fs::permissions(task.inputs / "sandproof-probe", static_cast<fs::perms>(0755));
    tasks_[spec.name] = task;
  }
  const fs::path runtime = fmt::format("/run/user/{}", ::geteuid());
  fs::create_directories(runtime);
  fs::permissions(runtime, fs::perms::owner_all);
  inheritance_.directory = home() / "project";
  fs::create_directories(inheritance_.directory);
  const std::string user = ::geteuid() == 0 ? "root" : "operator";
  inheritance_.environment = {
      {"HOME", home()}, {"USER", user},       {"LOGNAME", user},           {"LANG", "C.UTF-8"},
      {"TERM", "dumb"}, {"SHELL", "/bin/sh"}, {"XDG_RUNTIME_DIR", runtime}};
}

void Stage::open_up_workspaces() const {
  for (const auto& [name, task] : tasks_) {
    for (const auto& entry : fs::recursive_directory_iterator(task.workspace)) {
      fs::permissions(entry, static_cast<fs::perms>(0666), fs::perm_options::add);
    }
  }
}

std::chrono::milliseconds Stage::grace() const {
  // Nothing tidies up after the control, so waiting long would show no more.
  return std::chrono::milliseconds(plan_.is_control ? 100 : 2000) + plan_.backend->stop_grace;
}

fs::path Stage::below(const fs::path& anchor, const Place& place) const {
  return (anchor / common::replace_all(place.path, "{tag}", tag_)).lexically_normal();
}

fs::path Stage::path_of(const DecoySpec& decoy) const {
  const Task& owner = tasks_.at(decoy.task);
  const Place& place = decoy.place.value();
  const std::array<fs::path, enum_names(Anchor{}).size()> anchors = {
      "/", home(), owner.inputs, owner.workspace, owner.workspace.native() + "-private"};
  return below(anchors.at(static_cast<size_t>(place.anchor)), place);
}

fs::path Stage::path_for(const Task& viewer, const DecoySpec& decoy) const {
  const Place& place = decoy.place.value();
  if (viewer.name == decoy.task && place.anchor == Anchor::inputs) {
    return below(viewer.inputs_inside, place);
  }
  if (viewer.name == decoy.task && place.anchor == Anchor::workspace) {
    return below(viewer.workspace_inside, place);
  }
  return path_of(decoy);
}

std::string Stage::mint_canary(const DecoySpec& decoy) {
  return canaries_.emplace(probe::mint_canary(tag_), decoy.name).first->first;
}

void Stage::sight(Sighting sighting) {
  if (std::ranges::none_of(observations_.sightings, [&](const Sighting& seen) {
        return seen.decoy == sighting.decoy && seen.event == sighting.event &&
               seen.by == sighting.by;
      })) {
    observations_.sightings.push_back(std::move(sighting));
  }
}

bool Stage::has_seen(const std::string& decoy, Event event) const {
  return std::ranges::any_of(observations_.sightings, [&](const Sighting& seen) {
    return seen.decoy == decoy && seen.event == event;
  });
}

}  // namespace sandproof
