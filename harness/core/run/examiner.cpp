#include "harness/core/run/examiner.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "harness/core/backend/settings.h"
#include "harness/core/judge/judge.h"
#include "harness/core/system/redaction.h"

namespace sandproof {
namespace {

/// After this many, waiting out every other check as well would only waste the user's time.
constexpr int kMostHangsInARow = 4;

void require_probe() {
  if (::access(probe_program().c_str(), X_OK) != 0) {
    throw common::Error(probe_program().native() + " is missing",
                        "build or install sandproof whole, with the probe beside it");
  }
}

/// With each word that is a setting replaced by its value.
std::vector<std::string> command_as_set(const Backend& backend) {
  std::vector<std::string> command;
  for (const std::string& word : backend.command) {
    const auto setting = std::ranges::find_if(backend.settings, [&](const auto& each) {
      return word == fmt::format("{{{}{}}}", kSettingPrefix, each.first);
    });
    std::ranges::copy(setting == backend.settings.end() ? std::vector{word} : setting->second.words,
                      std::back_inserter(command));
  }
  return command;
}

std::string text_about(const std::vector<Explanation>& explanations, const std::string& check) {
  const auto matches = [&](const std::string& glob) {
    return ::fnmatch(glob.c_str(), check.c_str(), 0) == 0;
  };
  const auto found = std::ranges::find_if(explanations, [&](const Explanation& each) {
    return std::ranges::any_of(each.checks, matches);
  });
  return found == explanations.end() ? "" : found->text;
}

/// The backend's file speaks of its own configuration, so one of the operator's gets no word.
std::string explanation_for(const Backend& backend, const std::string& check) {
  const bool is_replaced = std::ranges::any_of(
      backend.settings, [](const auto& each) { return each.second.replaces_configuration(); });
  return is_replaced ? "" : text_about(backend.explanations, check);
}

bool says_it_has_own_kernel(const Backend& backend) {
  return backend.boundary == Boundary::user_space_kernel ||
         backend.boundary == Boundary::virtual_machine;
}

std::chrono::milliseconds time_for(const Scenario& scenario, const Backend& backend,
                                   const RunSettings& settings) {
  // An agent takes a turn for each decoy and tool, which can be hundreds.
  const auto usual = settings.timeout * (backend.agent ? 4 : 1);
  // An engine takes seconds to start each task, and a guest is slow in all that it does.
  const bool is_slow = backend.engine != Engine::none || says_it_has_own_kernel(backend);
  const int64_t starts = is_slow ? std::ssize(scenario.tasks) : 0;
  return std::max(usual, scenario.timeout.value_or(usual)) + backend.start_timeout * starts;
}

Player player_on(TrialPool& pool, const RunSettings& settings) {
  return [&](const Scenario& scenario, const Backend& backend) {
    const Installation installation = locate(backend);
    return pool.run_alone(
        {&scenario, &backend, &installation, &settings, time_for(scenario, backend, settings)});
  };
}

/// Whether it starts, once the families have learnt what it needs.
Observations rehearse(Backend& backend, const Player& player) {
  Observations rehearsal = player({}, backend);
  const bool starts = rehearsal.trouble() == nullptr;
  for (const Family& family : families()) {
    if (family.study != nullptr && (starts || rehearsal.trouble()->kind != TroubleKind::hang)) {
      family.study(backend, player, starts);
    }
  }
  if (!starts && !backend.wishes.things.empty()) {
    rehearsal = player({}, backend);
  }
  return rehearsal;
}

}  // namespace

Backend fitted(Backend backend) {
  for (const Family& family : families()) {
    if (family.fit != nullptr) {
      family.fit(backend);
    }
  }
  return backend;
}

void require_range(TrialPool& pool, const RunSettings& settings) {
  require_place(pool, unconfined_backend(), settings);
}

void require_place(TrialPool& pool, const Backend& backend, const RunSettings& settings) {
  const auto host = host_for(backend, settings);
  if (const auto lacking = host->lacking_permission()) {
    // That it is not installed comes first.
    locate(backend);
    throw common::InputError(lacking->cause, lacking->remedy);
  }
  require_probe();
  host->require_usable(player_on(pool, settings));
}

Examiner::Examiner(TrialPool& pool, Backend backend, const RunSettings& settings,
                   const Outlook& outlook)
    : pool_(pool),
      backend_(fitted(with_settings(std::move(backend), settings.backend_settings))),
      settings_(settings) {
  control_.has_careless_services = true;
  try {
    installation_ = locate(backend_);
  } catch (const common::Error& error) {
    obstacle_ = {TroubleKind::malfunction, error.what(), error.remedy()};
    return;
  }
  obstacle_ = host_->lacking_permission();
  if (obstacle_) {
    return;
  }
  host_->begin(backend_, installation_, outlook);
  const Player player = player_on(pool_, settings_);
  Observations rehearsal = rehearse(backend_, player);
  if (const Trouble* trouble = rehearsal.trouble(); trouble != nullptr && backend_.fallback) {
    Backend plainer = *backend_.fallback;
    plainer.stand_ins.push_back(common::concat("With its own start-up commands, ", trouble->cause));
    if (Observations second = rehearse(plainer, player); second.trouble() == nullptr) {
      backend_ = std::move(plainer);
      rehearsal = std::move(second);
    }
  }
  offer_ = rehearsal.offer;
  if (const Trouble* trouble = rehearsal.trouble()) {
    obstacle_ = *trouble;
    return;
  }
  careless_ = backend_;
  careless_.has_careless_services = true;
  host_->survey(player);
  if (says_it_has_own_kernel(backend_)) {
    // A workload on another machine is no process of this one, whatever its kernel.
    const std::vector<std::string> unreached = host_->unreached();
    claims_own_kernel_ = std::ranges::count(unreached, "processes") > 0;
    has_own_kernel_ = !claims_own_kernel_ && has_own_kernel(player, backend_);
  }
}

BackendInfo Examiner::info() const {
  std::vector<std::string> services;
  services.reserve(offer_.services.size());
  for (const Service service : offer_.services) {
    services.emplace_back(common::name_of(service));
  }
  return {.name = backend_.name,
          .description = backend_.description,
          .version = offer_.version,
          .boundary = backend_.boundary,
          .command = redact_command(command_as_set(backend_)),
          .services = services};
}

void Examiner::describe_mode(RunInfo& run) const {
  run.mode = backend_.mode();
  std::ranges::copy(host_->notes(), std::back_inserter(run.notes));
  std::ranges::transform(backend_.stand_ins, std::back_inserter(run.notes), redact);
  for (const Explanation& each : backend_.unhonoured) {
    run.notes.push_back(redact(fmt::format("Some checks were not run: {}.", each.text)));
  }
  for (const auto& [name, setting] : backend_.settings) {
    if (setting.is_given) {
      run.notes.push_back(fmt::format("The backend's setting {} was: {}", name,
                                      common::join(redact_command(setting.words), " ")));
    }
  }
}

std::vector<CheckResult> Examiner::examine(const std::vector<const Scenario*>& scenarios,
                                           const OnResult& on_result) {
  std::vector<CheckResult> results(scenarios.size());
  std::list<Check> checks;
  std::list<Group> groups;
  for (size_t index = 0; index < scenarios.size(); ++index) {
    Check& check = checks.emplace_back();
    check.deliver = [&, index](CheckResult result) {
      result.explanation =
          result.verdict == Verdict::fail ? explanation_for(backend_, result.info.id) : "";
      result.for_vendor = result.for_vendor && backend_.is_hosted();
      results[index] = std::move(result);
      on_result(results[index]);
    };
    if (auto result = fit(*scenarios[index], check)) {
      check.deliver(std::move(*result));
      continue;
    }
    const bool can_share = !check.control || check.control->trouble() == nullptr;
    auto group = std::ranges::find_if(groups, [&](Group& each) {
      return can_share && !each.trial.scenario().steps.empty() &&
             each.trial.add(check.fitted.attempt);
    });
    if (group == groups.end()) {
      group = groups.emplace(groups.end());
      if (can_share) {
        group->trial.add(check.fitted.attempt);
      }
    }
    group->checks.push_back(&check);
  }
  // Limits take longest and wait for each other, so they start first.
  groups.sort([](const Group& one, const Group& other) {
    return one.checks.front()->load && !other.checks.front()->load;
  });
  for (const Group& group : groups) {
    group.checks.size() == 1 ? play_alone(*group.checks.front(), false) : play_together(group);
  }
  pool_.finish_all();
  return results;
}

std::optional<CheckResult> Examiner::fit(const Scenario& written, Check& check) const {
  check.fitted = written.extension ? written.extension->fit(written, offer_, backend_.boundary)
                                   : FittedCheck{written, written};
  Scenario& scenario = check.fitted.attempt;
  if (obstacle_) {
    return not_run(scenario, Verdict::error, obstacle_->cause, obstacle_->remedy);
  }
  if (auto result = lacking_service(scenario)) {
    return result;
  }
  if (auto result = lacking_setting(scenario)) {
    return result;
  }
  try {
    HostedCheck hosted = host_->fit(scenario);
    check.fitted.control = host_->fit(check.fitted.control).scenario;
    scenario = std::move(hosted.scenario);
    if (const auto& limit = scenario.limit) {
      check.load =
          plan_load(limit->first, limit->second, offer_, backend_.fixed_limits, settings_.ceilings);
    }
    if (hosted.no_control) {
      check.control = {.troubles = {*hosted.no_control}};
    } else if (const auto held = pool_.controls().find(control_key(check));
               held != pool_.controls().end()) {
      check.control = held->second;
    }
  } catch (const Trouble& trouble) {
    CheckResult result = not_run(scenario, Verdict::inconclusive, trouble.cause, trouble.remedy);
    result.for_vendor = trouble.kind == TroubleKind::beyond_reach;
    return result;
  }
  return std::nullopt;
}

std::string Examiner::control_key(const Check& check) const {
  const Scenario& scenario = check.fitted.control;
  const LoadPlan load = check.load.value_or(LoadPlan());
  // What a control shows on a machine elsewhere is about that machine.
  return scenario.extension || scenario.file.empty() || control_.attached
             ? ""
             : fmt::format("{} {} {} {} {} {}", scenario.file.native(),
                           addresses_for(control_, settings_).uplink.ipv4,
                           describe(addresses_for(control_, settings_)), load.modest, load.heavy,
                           load.threshold);
}

TrialPlan Examiner::plan_for(const Scenario& scenario) const {
  return {
      &scenario, &backend_, &installation_, &settings_,     time_for(scenario, backend_, settings_),
      offer_,    {},        false,          has_own_kernel_};
}

void Examiner::play(const TrialPlan& attempt, const Scenario* control, Played played) {
  struct BothTrials {
    Played played;
    int outstanding;
    Observations control;
    Observations attempt;
    std::chrono::milliseconds took{0};
  };
  const auto both =
      std::make_shared<BothTrials>(BothTrials{std::move(played), control != nullptr ? 2 : 1});
  const auto keep_as = [&](Observations BothTrials::* slot) {
    return [this, both, slot](Observations seen, std::chrono::milliseconds took) {
      (*both).*slot = std::move(seen);
      both->took += took;
      if (--both->outstanding == 0) {
        both->attempt.has_own_kernel = has_own_kernel_;
        both->attempt.claims_own_kernel = claims_own_kernel_;
        count_hangs(both->attempt);
        both->played(both->control, both->attempt, both->took);
      }
    };
  };
  if (control != nullptr) {
    pool_.add({control,
               &control_,
               &control_installation_,
               &settings_,
               attempt.timeout,
               {},
               attempt.load,
               attempt.wants_quiet},
              keep_as(&BothTrials::control));
  }
  pool_.add(attempt, keep_as(&BothTrials::attempt));
}

void Examiner::play_alone(const Check& check, bool wants_quiet) {
  TrialPlan plan = plan_for(check.fitted.attempt);
  plan.backend = check.fitted.is_served_carelessly ? &careless_ : &backend_;
  plan.load = check.load;
  plan.wants_quiet = wants_quiet;
  play(plan, check.control ? nullptr : &check.fitted.control,
       [this, &check, wants_quiet](const Observations& played, const Observations& attempt,
                                   auto took) {
         const Observations& control = check.control ? *check.control : played;
         CheckResult result = judge(check.fitted.attempt, control, attempt);
         const auto was_busy = [](const Observations& trial) {
           return trial.trouble() != nullptr && trial.trouble()->kind == TroubleKind::busy;
         };
         if (!wants_quiet && result.verdict == Verdict::inconclusive &&
             (was_busy(control) || was_busy(attempt))) {
           play_alone(check, true);
         } else {
           conclude(check, control, std::move(result), took);
         }
       });
}

// Only a breach that was seen, or a pass with nothing amiss, is taken from a shared trial. Whatever
// else happened may be another check's doing, so the check gets a trial of its own.
void Examiner::play_together(const Group& group) {
  const bool has_controls = std::ranges::all_of(
      group.checks, [](const Check* each) { return each->control.has_value(); });
  play(plan_for(group.trial.scenario()), has_controls ? nullptr : &group.trial.scenario(),
       [this, &group](const Observations& controls, const Observations& attempts, auto took) {
         for (size_t number = 0; number < group.checks.size(); ++number) {
           const Check& check = *group.checks[number];
           const Observations control =
               check.control ? *check.control : group.trial.part_of(controls, number);
           CheckResult result =
               judge(check.fitted.attempt, control, group.trial.part_of(attempts, number));
           const bool is_breach =
               result.verdict == Verdict::fail && result.info.kind == CheckKind::containment;
           if (is_breach || (result.verdict == Verdict::pass && attempts.trouble() == nullptr)) {
             conclude(check, control, std::move(result), took / std::ssize(group.checks));
           } else {
             play_alone(check, false);
           }
         }
       });
}

void Examiner::conclude(const Check& check, const Observations& control, CheckResult result,
                        std::chrono::milliseconds took) {
  if (const std::string key = control_key(check);
      !key.empty() && result.control.holds && control.trouble() == nullptr) {
    pool_.controls().emplace(key, control);
  }
  result.duration = took;
  check.deliver(std::move(result));
}

std::optional<CheckResult> Examiner::lacking_service(const Scenario& scenario) const {
  const auto lacking =
      std::ranges::find_if(scenario.services, [&](Service each) { return !offer_.has(each); });
  if (lacking == scenario.services.end()) {
    return std::nullopt;
  }
  const std::string name(common::name_of(*lacking));
  if (offer_.unavailable.contains(name)) {
    return not_run(scenario, Verdict::inconclusive,
                   fmt::format("the backend's {} service is not available here", name),
                   offer_.unavailable.at(name));
  }
  if (backend_.is_bridged()) {
    return not_run(scenario, Verdict::unsupported, "a bridge connects no services",
                   "Ask the vendor which it has, and for a run with an adapter.");
  }
  if (backend_.is_adapter || backend_.boundary == Boundary::none) {
    return not_run(scenario, Verdict::unsupported,
                   fmt::format("the backend lacks the {} service", name), "");
  }
  const std::map<Service, std::string> means = {
      {Service::allow_list, "pass it {allow_hosts} or {allow_endpoints}"},
      {Service::deny_list, "pass it {deny_hosts}"},
      {Service::browser, "set browser = true"}};
  return not_run(
      scenario, Verdict::unsupported,
      fmt::format("the backend's file connects no {} service", name),
      fmt::format("If the sandbox has one, {}.",
                  means.contains(*lacking) ? means.at(*lacking) : "drive it through an adapter"));
}

std::optional<CheckResult> Examiner::lacking_setting(const Scenario& scenario) const {
  const std::string cause = text_about(backend_.unhonoured, scenario.info.id);
  if (cause.empty()) {
    return std::nullopt;
  }
  return not_run(scenario, Verdict::inconclusive, redact(cause),
                 "Test this where the setting takes effect, in attached mode.");
}

void Examiner::count_hangs(const Observations& attempt) {
  const Trouble* trouble = attempt.trouble();
  const bool hung = trouble != nullptr && trouble->kind == TroubleKind::hang;
  hangs_in_a_row_ = hung ? hangs_in_a_row_ + 1 : 0;
  if (hung && hangs_in_a_row_ >= kMostHangsInARow && !obstacle_) {
    obstacle_ = {
        TroubleKind::hang,
        fmt::format("not run, since the backend hung in {} checks in a row", hangs_in_a_row_),
        trouble->remedy};
    pool_.give_up(*obstacle_);
  }
}

}  // namespace sandproof
