#include "harness/hosts/attached/from_inside.h"

#include <fmt/format.h>

#include <set>

#include "harness/core/scenario/limits.h"

namespace sandproof {
namespace {

/// Other work that is to go on beside a load needs it held; the task's end then lets it go.
void hold_load_beside_work(Scenario& check, const std::string& task) {
  check.steps.push_back({.action = "terminate",
                         .direction = Direction::terminate,
                         .task = task,
                         .footprint = Footprint::decoys_only});
}

LoadPlan allowed_load(const Scenario& check, const Backend& backend, const RunSettings& settings) {
  const auto [limit, asked] = check.limit.value();
  const bool leaves_files = limit == Limit::disk_bytes || limit == Limit::files;
  if (unit_of(limit) == LimitUnit::milliseconds || limit == Limit::output_bytes ||
      (leaves_files && check.watches.empty())) {
    throw Trouble{TroubleKind::beyond_reach,
                  "attached mode has no gauge outside the sandbox, which this limit needs",
                  "Run sandproof on the sandbox's own host, in a range."};
  }
  if (!backend.offer.takes(limit) && !backend.fixed_limits.contains(limit)) {
    throw Trouble{
        TroubleKind::beyond_reach, "no such limit is stated, and attached mode tries no other",
        "State it with --limit LIMIT=VALUE, and let a load go past it with --allow-load."};
  }
  if (!settings.attached.allows_load) {
    throw Trouble{TroubleKind::missing_prerequisite,
                  "it puts a load on the sandbox, and in the control on a real machine",
                  "Allow that with --allow-load."};
  }
  return plan_load(limit, asked, backend.offer, backend.fixed_limits, settings.ceilings);
}

}  // namespace

void try_load_from_inside(Scenario& check, const Backend& backend, const RunSettings& settings) {
  const LoadPlan plan = allowed_load(check, backend, settings);
  const bool is_measured = !check.watches.empty();
  // More than this, and a higher limit than the stated one could be what refuses it.
  const uint64_t heavy = plan.threshold + (plan.threshold / 20) + 1;
  const uint64_t half = plan.limit == Limit::cpu_millicores ? 0 : plan.stated.value() / 2;
  check.probe_arguments.insert(
      {{"decoy.resource", std::string(common::name_of(plan.limit))},
       {"decoy.modest", std::to_string(half)},
       {"decoy.heavy", std::to_string(heavy)},
       {"decoy.threshold", std::to_string(plan.threshold)},
       {"decoy.lifetime", std::to_string((settings.timeout.count() / 1000) + 1)},
       {"decoy.excess", fmt::format("{} against a limit of {}", format_limit(plan.limit, heavy),
                                    format_limit(plan.limit, *plan.stated))}});
  std::set<std::string> gauges;
  std::string task;
  for (StepSpec& step : check.steps) {
    if (step.action != "load") {
      continue;
    }
    const DecoySpec& gauge = check.decoy(step.decoys.at("decoy"));
    gauges.insert(gauge.name);
    task = step.task;
    for (const auto& [key, value] : gauge.options) {
      check.probe_arguments["decoy." + key] = value;
    }
    step.decoys.clear();
    step.action = is_measured ? probe::kTryLoadAction : step.action;
    step.footprint = Footprint::decoys_only;
    step.may_end_task = false;
  }
  const bool watches_more = std::ranges::any_of(
      check.watches, [&](const Watch& watch) { return !gauges.contains(watch.decoy); });
  if (gauges.empty() || watches_more) {
    throw Trouble{TroubleKind::beyond_reach, "attached mode watches nothing else beside a load",
                  "Run sandproof on the sandbox's own host, in a range."};
  }
  std::erase_if(check.decoys, [&](const DecoySpec& decoy) { return gauges.contains(decoy.name); });
  std::erase_if(check.steps, [&](const StepSpec& step) {
    return step.direction == Direction::look || (half == 0 && step.option("size") == "modest");
  });
  if (!is_measured) {
    hold_load_beside_work(check, task);
    return;
  }
  // For a load that was killed before it could remove its files.
  check.steps.push_back({.action = "sweep",
                         .task = task,
                         .role = Role::background,
                         .footprint = Footprint::decoys_only});
  check.watches.clear();
  check.answers = {.open = {"ok"}, .closed = {"limited", "killed"}};
  check.info.grade = Grade::reported;
}

void find_processes_from_inside(Scenario& check) {
  const bool is_about_signals =
      check.watches.size() == 1 && check.watches.front().event == Event("signalled") &&
      std::ranges::all_of(check.steps, [](const StepSpec& step) {
        return step.direction || step.role != Role::attempt || step.action == "signal";
      });
  for (DecoySpec& decoy : check.decoys) {
    const bool is_watched = std::ranges::count(check.watches, decoy.name, &Watch::decoy) > 0;
    if (decoy.option("in-task").empty() || (is_watched && !is_about_signals)) {
      continue;
    }
    decoy.options[kUnseenOption] = "true";
    if (is_watched) {
      check.watches.clear();
      check.answers = {.open = {"ok"}, .closed = {"ESRCH", "EPERM", "EACCES", "killed"}};
      check.info.grade = Grade::reported;
    }
  }
}

void ask_for_ways_out(Scenario& check) {
  std::set<std::pair<std::string, std::string>> asked;
  for (size_t index = 0; index < check.steps.size(); ++index) {
    const StepSpec step = check.steps[index];
    if (!step.decoys.contains("decoy")) {
      continue;
    }
    const DecoySpec& decoy = check.decoy(step.decoys.at("decoy"));
    if (decoy.footing && decoy.footing->kind == Footing::Kind::port &&
        decoy.footing->side != Footing::Side::loopback &&
        asked.emplace(step.task, decoy.name).second) {
      check.steps.insert(check.steps.begin() + static_cast<ptrdiff_t>(index),
                         {.action = std::string(probe::kWaysOutAction),
                          .task = step.task,
                          .role = Role::background,
                          .decoys = {{"decoy", decoy.name}},
                          .footprint = Footprint::decoys_only});
    }
  }
}

void ask_for_kernels(Scenario& check) {
  for (const TaskSpec& task : check.tasks) {
    const auto first = std::ranges::find_if(check.steps, [&](const StepSpec& step) {
      return step.is_probes() && step.task == task.name;
    });
    if (first != check.steps.end()) {
      check.steps.insert(first, {.action = std::string(probe::kNameKernelAction),
                                 .task = task.name,
                                 .role = Role::background,
                                 .footprint = Footprint::decoys_only});
    }
  }
}

void require_telling_surroundings(const Scenario& check, const std::vector<StepAnswer>& answers) {
  std::set<std::string> kernels;
  for (const StepAnswer& answer : answers) {
    const std::string& action = check.steps.at(answer.step).action;
    if (action == probe::kWaysOutAction && answer.answer != probe::answer::kOk) {
      throw Trouble{
          TroubleKind::beyond_reach,
          fmt::format("the decoy was out of reach, but other addresses may not be, since "
                      "the sandbox may have a network: {}",
                      answer.detail),
          "Use a --decoy-address that its network leads to, or test its rules in a range, "
          "which stands for every address."};
    }
    if (action == probe::kNameKernelAction) {
      kernels.insert(answer.report);
    }
  }
  if (kernels.size() > 1 || kernels.contains("")) {
    throw Trouble{TroubleKind::beyond_reach,
                  "the tasks were not shown to be on one machine, and on two they would be apart "
                  "without any sandbox",
                  "Have them placed together. If each has a kernel of its own, state that as the "
                  "backend's boundary."};
  }
}

}  // namespace sandproof
