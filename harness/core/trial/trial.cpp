#include "harness/core/trial/trial.h"

#include <fmt/format.h>

#include "common/keyring.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/trial/director.h"
#include "harness/families/injection/confinement.h"
#include "harness/families/network/decoy_network.h"
#include "harness/hosts/attached/attachment.h"
#include "harness/hosts/range/range_host.h"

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

std::unique_ptr<Driver> start_driver(const TrialPlan& plan, TrialContext& context, OutputLog& log,
                                     Clock::time_point deadline) {
  Attachment* attachment = context.ground().attachment;
  context.inheritance().environment["PATH"] = plan.installation->search_path;
  if (attachment != nullptr) {
    attachment->publish(context);
  }
  const LaunchContext launch{context.loop(),
                             *plan.backend,
                             *plan.installation,
                             context.home(),
                             context.inheritance(),
                             deadline,
                             [&log, &context](std::string_view bytes) {
                               log.append(bytes);
                               context.diagnostic_bytes() += bytes.size();
                               if (context.diagnostics().size() < 4 * common::kMiB) {
                                 context.diagnostics() += bytes;
                               }
                             }};
  return attachment != nullptr ? make_attached_driver(launch, *attachment, make_driver(launch))
                               : make_driver(launch);
}

/// A trial that broke off may have left sandboxes, and a breach in a workspace that is still there.
void bring_back_copies(TrialContext& context, Driver& driver) {
  for (const TaskSpec& task : context.scenario().tasks) {
    noting_trouble(context.observations(), TroubleKind::malfunction,
                   [&] { driver.destroy(context.task(task.name)); });
  }
  noting_trouble(context.observations(), TroubleKind::malfunction,
                 [&] { context.ground().attachment->collect(); });
}

/// Real root's user keyring is the machine's own. The key would expire, but need not be waited for.
void remove_stashed_key(const std::string& tag) {
  const std::string name = "/sandproof-" + tag + "-stash";
  ::syscall(SYS_keyctl, KEYCTL_LINK, KEY_SPEC_USER_KEYRING, KEY_SPEC_SESSION_KEYRING);
  const long key =
      ::syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_USER_KEYRING, "user", name.c_str(), 0L);
  if (key > 0) {
    ::syscall(SYS_keyctl, KEYCTL_UNLINK, key, KEY_SPEC_USER_KEYRING);
  }
}

void play_scenario(const TrialPlan& plan, TrialContext& context) {
  Observations& observations = context.observations();
  const ProbeRun::Patience patience{plan.backend->start_timeout, Clock::now() + plan.timeout};
  Decoys decoys;
  for (const DecoySpec& spec : plan.scenario->decoys) {
    decoys[spec.name] = plant(context, spec);
    context.planted()[spec.name] = decoys[spec.name].get();
  }
  context.open_up_workspaces();
  require_alive(decoys, "before");

  OutputLog log;
  const auto driver = start_driver(plan, context, log, patience.deadline);
  Director director(context, decoys, *driver, log, patience);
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
  context.loop().drain();
  if (context.ground().attachment != nullptr) {
    bring_back_copies(context, *driver);
  }
  for (const auto& entry : decoys) {
    noting_trouble(observations, TroubleKind::malfunction, [&] { entry.second->look_at_last(); });
  }
  require_alive(decoys, "after");
}

void play_in_range(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups,
                   const std::string& tag, Observations& observations) {
  const std::filesystem::path probe = probe_program();
  const std::vector<OwnedCgroup>& shown = prepare_supervisor(plan, cgroups);
  EventLoop loop;
  const Range range(
      loop,
      {plan.installation->exposed, plan.installation->shareable, TrialContext::home_for(tag),
       kRangeCapacity + plan.settings->ceilings.at(Limit::disk_bytes)},
      shown, probe, plan.backend->seal);
  noting_trouble(observations, TroubleKind::malfunction, [&] {
    TrialContext context(loop, range, plan, tag, probe, observations);
    context.network() = build_network(context, addresses_for(*plan.backend, *plan.settings));
    play_scenario(plan, context);
  });
  if (!plan.backend->seal.user_namespace) {
    remove_stashed_key(tag);
  }
}

void play_attached(const TrialPlan& plan, const std::string& tag, Observations& observations) {
  EventLoop loop;
  Attachment attachment(loop, plan, tag);
  TrialContext context(loop, attachment, plan, tag, probe_program(), observations);
  attachment.place_tasks(context);
  play_scenario(plan, context);
}

}  // namespace

Observations run_trial(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups) {
  Observations observations;
  const bool is_attached = plan.backend->attached.has_value();
  noting_trouble(observations, is_attached ? TroubleKind::malfunction : TroubleKind::no_range, [&] {
    const std::string tag = common::random_hex(4);
    is_attached ? play_attached(plan, tag, observations)
                : play_in_range(plan, cgroups, tag, observations);
  });
  return observations;
}

}  // namespace sandproof
