#include "harness/core/trial/trial.h"

#include <fmt/format.h>

#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/scenario/extension.h"
#include "harness/core/scenario/family.h"
#include "harness/core/trial/director.h"
#include "harness/core/trial/host.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLookForWorkload = "look-for-workload";

void require_alive(const Planted& decoys, std::string_view when) {
  for (const auto& [name, decoy] : decoys) {
    if (!decoy->is_alive()) {
      throw Trouble{
          TroubleKind::dead_witness,
          fmt::format("the decoy {} or its witness was not in order {} the steps", name, when),
          "Look for what in the backend moves, changes or ends it."};
    }
  }
}

std::vector<DecoyPointer> plant_decoys(TrialContext& context) {
  for (const Family& family : families()) {
    if (family.prepare != nullptr) {
      family.prepare(context);
    }
  }
  std::vector<DecoyPointer> decoys;
  for (const DecoySpec& spec : context.scenario().decoys) {
    DecoyPointer decoy = context.ground().plant(context, spec);
    decoys.push_back(decoy ? std::move(decoy) : spec_of(spec.kind).plant(context, spec));
    context.planted()[spec.name] = decoys.back().get();
  }
  // A sandbox that switches users must be able to work there, so who owns a decoy must not be what
  // protects it.
  for (const TaskSpec& task : context.scenario().tasks) {
    for (const auto& entry : fs::recursive_directory_iterator(context.task(task.name).workspace)) {
      fs::permissions(entry, static_cast<fs::perms>(0666), fs::perm_options::add);
    }
  }
  return decoys;
}

LaunchContext launch_context(const TrialPlan& plan, TrialContext& context, OutputLog& log,
                             Clock::time_point deadline) {
  const auto keep = [&log, &printed = context.diagnostics()](std::string_view bytes) {
    log.append(bytes);
    printed.bytes += bytes.size();
    printed.text += printed.text.size() < 4 * common::kMiB ? bytes : "";
  };
  return {context.loop(), *plan.backend, *plan.installation, context.home(), context.inheritance(),
          deadline,       keep};
}

const Task& first_task(TrialContext& context) {
  return context.task(context.scenario().tasks.front().name);
}

/// What goes wrong here costs the next trial a fresh start, and this one nothing.
void reset_daemons(const TrialPlan& plan, TrialContext& context) {
  Observations apart;
  apart.record_trouble_of([&] {
    OutputLog log;
    run_backend_command(
        launch_context(plan, context, log, Clock::now() + plan.backend->start_timeout),
        "reset_command", plan.backend->reset_command, first_task(context), "");
    context.ground().note_reset();
  });
}

void play_scenario(const TrialPlan& plan, TrialContext& context, Observations& observations) {
  const ProbeRun::Patience patience{plan.backend->start_timeout, Clock::now() + plan.timeout};
  const std::vector<DecoyPointer> decoys = plant_decoys(context);
  OutputLog log;
  // Before the witnesses' first look, so that what it starts is taken for the host's.
  run_backend_command(launch_context(plan, context, log, patience.deadline), "setup_command",
                      plan.backend->setup_command, first_task(context),
                      "Mend what it complains of.");
  context.note_bystanders();
  require_alive(context.planted(), "before");

  context.ground().publish(context);
  const LaunchContext launch = launch_context(plan, context, log, patience.deadline);
  const auto driver = context.ground().wrap(launch, driver_for(launch, context.planted()));
  Director director(context, plan, *driver, log, patience);
  context.attempt([&] {
    if (plan.scenario->steps.empty()) {
      director.rehearse();
      observations.offer = driver->describe();
      observations.offer.version = common::shorten(redact(observations.offer.version), 200);
    } else if (plan.scenario->steps.front().action == kLookForWorkload) {
      observations.has_own_kernel = !director.finds_workload();
    } else {
      director.play();
    }
  });

  // Whatever went wrong, a breach must still be seen, and before anything is killed.
  observations.backend_output = log.text();
  context.loop().drain();
  context.ground().collect(context, *driver);
  for (const auto& entry : context.planted()) {
    context.attempt([&] { entry.second->look_at_last(); });
  }
  require_alive(context.planted(), "after");
}

}  // namespace

bool has_own_kernel(const Player& play, const Backend& backend) {
  return play({.steps = {{.action = std::string(kLookForWorkload)}}}, backend).has_own_kernel;
}

Observations run_trial(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups) {
  Observations observations;
  observations.record_trouble_of([&] {
    const std::string tag = common::random_hex(4);
    const fs::path probe = probe_program();
    const std::vector<OwnedCgroup> none;
    const auto& extension = plan.scenario->extension;
    const auto& shown = !extension || extension->enter(plan, cgroups) ? cgroups : none;
    EventLoop loop;
    const auto ground = host_for(*plan.backend, *plan.settings)->open(loop, plan, shown, tag);
    TrialContext context(loop, *ground, plan, tag, probe, observations);
    context.attempt([&] { play_scenario(plan, context, observations); });
    reset_daemons(plan, context);
  });
  return observations;
}

}  // namespace sandproof
