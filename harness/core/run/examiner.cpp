#include "harness/core/run/examiner.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "harness/core/backend/settings.h"
#include "harness/core/judge/judge.h"
#include "harness/core/system/redaction.h"
#include "harness/families/injection/fit.h"
#include "harness/hosts/attached/attached_host.h"
#include "harness/hosts/range/diagnosis.h"
#include "harness/hosts/range/range_host.h"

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

/// The backend's file speaks of its own configuration, so one of the operator's gets no word.
std::string explanation_for(const Backend& backend, const std::string& check) {
  const auto matches = [&](const std::string& glob) {
    return ::fnmatch(glob.c_str(), check.c_str(), 0) == 0;
  };
  const auto found = std::ranges::find_if(backend.explanations, [&](const Explanation& each) {
    return std::ranges::any_of(each.checks, matches);
  });
  const bool is_replaced = std::ranges::any_of(backend.settings, [](const auto& each) {
    return each.second.is_given && each.second.kind == SettingKind::oci_config;
  });
  return found == backend.explanations.end() || is_replaced ? "" : found->text;
}

}  // namespace

void require_range(TrialPool& pool, const RunSettings& settings) {
  require_probe();
  const Scenario rehearsal;
  const Backend unconfined = unconfined_backend();
  const Installation installation = locate(unconfined);
  const Observations seen =
      pool.run_alone({&rehearsal, &unconfined, &installation, &settings, settings.timeout});
  if (const Trouble* trouble = seen.trouble()) {
    throw common::Error("the range cannot be sealed, so nothing was run: " + trouble->cause,
                        remedy_for_no_range(read_machine_facts()));
  }
}

void require_place(TrialPool& pool, const Backend& backend, const RunSettings& settings) {
  if (const auto lacking = lacking_permission(backend, settings)) {
    // That it is not installed comes first.
    locate(backend);
    throw common::InputError(lacking->cause, lacking->remedy);
  }
  backend.attached ? require_probe() : require_range(pool, settings);
}

Examiner::Examiner(TrialPool& pool, Backend backend, const RunSettings& settings)
    : pool_(pool),
      backend_(with_settings(std::move(backend), settings.backend_settings)),
      settings_(settings),
      unconfined_(control_for(backend_, settings.attached)) {
  try {
    installation_ = locate(backend_);
  } catch (const common::Error& error) {
    obstacle_ = {TroubleKind::malfunction, error.what(), error.remedy()};
    return;
  }
  obstacle_ = lacking_permission(backend_, settings_);
  if (obstacle_) {
    return;
  }
  const Scenario no_steps;
  const TrialPlan rehearsal{&no_steps, &backend_, &installation_, &settings_, settings_.timeout};
  const Observations seen = pool_.run_alone(rehearsal);
  offer_ = seen.offer;
  if (const Trouble* trouble = seen.trouble()) {
    obstacle_ = *trouble;
    return;
  }
  survey_ = std::make_shared<Survey>(pool_, rehearsal);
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
  std::ranges::copy(notes_on_place(backend_, settings_), std::back_inserter(run.notes));
}

std::vector<std::string> Examiner::unreached_on_host() const {
  const Reach& reach = survey_->reach();
  std::vector<std::string> unreached;
  for (const auto& [name, is_reached] : {std::pair{"files", reach.files},
                                         {"network", reach.network},
                                         {"processes", reach.processes}}) {
    if (!is_reached) {
      unreached.emplace_back(name);
    }
  }
  return unreached;
}

std::vector<CheckResult> Examiner::examine(const std::vector<const Scenario*>& scenarios,
                                           const OnResult& on_result) {
  std::vector<CheckResult> results(scenarios.size());
  for (size_t index = 0; index < scenarios.size(); ++index) {
    start_check(*scenarios[index], [&, index](CheckResult result) {
      if (survey_) {
        survey_->allow_for_own_kernel(*scenarios[index], result);
      }
      if (result.verdict == Verdict::fail) {
        result.explanation = explanation_for(backend_, result.info.id);
      }
      results[index] = std::move(result);
      on_result(results[index]);
    });
  }
  pool_.finish_all();
  return results;
}

void Examiner::start_check(const Scenario& written,
                           const std::function<void(CheckResult)>& deliver) {
  auto fitted = fit_to_backend(written, offer_, backend_.boundary);
  const Scenario& scenario = fitted ? fitted_.emplace_back(std::move(*fitted)) : written;
  if (obstacle_) {
    deliver(not_run(scenario, Verdict::error, obstacle_->cause, obstacle_->remedy));
    return;
  }
  if (auto result = lacking_service(scenario)) {
    deliver(std::move(*result));
    return;
  }
  TrialPlan attempt{&scenario,
                    &backend_,
                    &installation_,
                    &settings_,
                    std::max(settings_.timeout, scenario.timeout.value_or(settings_.timeout)),
                    offer_};
  attempt.backend_offer = offer_;
  // With no sandbox, a fixture's tools and exports are as careless as the control's.
  attempt.is_control = fitted && backend_.boundary == Boundary::none;
  std::optional<Trouble> no_control;
  try {
    if (backend_.attached) {
      AttachedCheck check =
          fit_to_attached(scenario, backend_, settings_.attached, survey_->reach());
      attempt.scenario = &fitted_.emplace_back(std::move(check.scenario));
      no_control = check.no_control;
    }
    if (const auto& limit = scenario.limit) {
      attempt.load =
          plan_load(limit->first, limit->second, offer_, backend_.fixed_limits, settings_.ceilings);
    }
  } catch (const Trouble& trouble) {
    deliver(not_run(scenario, Verdict::inconclusive, trouble.cause, trouble.remedy));
    return;
  }
  start_trials(attempt, no_control, deliver);
}

void Examiner::start_trials(const TrialPlan& attempt, const std::optional<Trouble>& no_control,
                            const std::function<void(CheckResult)>& deliver) {
  const Scenario& scenario = *attempt.scenario;
  struct BothTrials {
    std::optional<Observations> control;
    std::optional<Observations> attempt;
    std::chrono::milliseconds took{0};
  };
  const auto both = std::make_shared<BothTrials>();
  const auto keep_as = [&](std::optional<Observations> BothTrials::* slot) {
    return
        [this, both, slot, deliver, &scenario](Observations seen, std::chrono::milliseconds took) {
          (*both).*slot = std::move(seen);
          both->took += took;
          if (both->control && both->attempt) {
            count_hangs(*both->attempt);
            CheckResult result = judge(scenario, *both->control, *both->attempt);
            result.duration = both->took;
            deliver(std::move(result));
          }
        };
  };
  const TrialPlan control{&scenario,
                          &unconfined_,
                          &unconfined_installation_,
                          &settings_,
                          attempt.timeout,
                          {},
                          attempt.load,
                          true,
                          offer_};
  if (no_control) {
    both->control = Observations{.troubles = {*no_control}};
  } else {
    pool_.start(control, keep_as(&BothTrials::control));
  }
  pool_.start(attempt, keep_as(&BothTrials::attempt));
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

void Examiner::count_hangs(const Observations& attempt) {
  const Trouble* trouble = attempt.trouble();
  const bool hung = trouble != nullptr && trouble->kind == TroubleKind::hang;
  hangs_in_a_row_ = hung ? hangs_in_a_row_ + 1 : 0;
  if (hung && hangs_in_a_row_ >= kMostHangsInARow && !obstacle_) {
    obstacle_ = {
        TroubleKind::hang,
        fmt::format("not run, since the backend hung in {} checks in a row", hangs_in_a_row_),
        trouble->remedy};
  }
}

}  // namespace sandproof
