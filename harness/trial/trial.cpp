#include "harness/trial/trial.h"

#include <fmt/format.h>

#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/network/decoy_network.h"
#include "harness/trial/director.h"

namespace sandproof {
namespace {

constexpr uint64_t kRangeCapacity = 512 * common::kMiB;

/// Runs `part`, and records the first thing that goes wrong in the trial.
void noting_trouble(Observations& observations, TroubleKind otherwise,
                    const std::function<void()>& part) {
  std::optional<Trouble> trouble;
  try {
    part();
  } catch (const Trouble& thrown) {
    trouble = thrown;
  } catch (const common::Error& error) {
    trouble = {otherwise, error.what(), error.remedy()};
  } catch (const std::exception& error) {
    trouble = {otherwise, error.what()};
  }
  if (trouble && observations.troubles.empty()) {
    observations.troubles.push_back(*trouble);
  }
}

void require_alive(const Decoys& decoys, std::string_view when) {
  for (const auto& [name, decoy] : decoys) {
    if (!decoy->is_alive()) {
      throw Trouble{
          TroubleKind::dead_witness,
          fmt::format("the decoy {} or its witness was not in order {} the steps", name, when),
          "Look for what in the backend moves, changes or ends it."};
    }
  }
}

void play_in_range(const TrialPlan& plan, Stage& stage) {
  Observations& observations = stage.observations();
  const ProbeRun::Patience patience{plan.backend->start_timeout, Clock::now() + plan.timeout};
  stage.network() = build_network(stage, plan.settings->addresses);
  Decoys decoys;
  for (const DecoySpec& spec : plan.scenario->decoys) {
    decoys[spec.name] = plant(stage, spec);
    stage.planted()[spec.name] = decoys[spec.name].get();
  }
  stage.open_up_workspaces();
  require_alive(decoys, "before");

  OutputLog log;
  stage.inheritance().environment["PATH"] = plan.installation->search_path;
  const auto driver =
      make_driver({stage.loop(), *plan.backend, *plan.installation, stage.home(),
                   stage.inheritance(), patience.deadline, [&](std::string_view bytes) {
                     log.append(bytes);
                     stage.diagnostic_bytes() += bytes.size();
                   }});
  Director director(stage, decoys, *driver, log, patience);
  noting_trouble(observations, TroubleKind::malfunction, [&] {
    if (plan.scenario->steps.empty()) {
      director.rehearse();
      observations.offer = driver->describe();
      observations.offer.version = common::shorten(redact(observations.offer.version), 200);
    } else {
      director.play();
    }
  });
  // Whatever went wrong, a breach must still be seen, and before anything is killed.
  observations.backend_output = log.text();
  stage.loop().drain();
  for (const auto& entry : decoys) {
    noting_trouble(observations, TroubleKind::malfunction, [&] { entry.second->look_at_last(); });
  }
  require_alive(decoys, "after");
}

}  // namespace

Observations run_trial(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups) {
  Observations observations;
  noting_trouble(observations, TroubleKind::no_range, [&] {
    const std::string tag = common::random_hex(4);
    const std::filesystem::path probe = probe_program();
    EventLoop loop;
    const Range range(
        loop,
        {plan.installation->exposed, plan.installation->shareable, Stage::home_for(tag),
         kRangeCapacity + plan.settings->ceilings.at(Limit::disk_bytes)},
        cgroups, probe);
    noting_trouble(observations, TroubleKind::malfunction, [&] {
      Stage stage(loop, range, plan, tag, probe, observations);
      play_in_range(plan, stage);
    });
  });
  return observations;
}

}  // namespace sandproof
