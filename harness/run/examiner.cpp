#include "harness/run/examiner.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/injection/fit.h"
#include "harness/judge/judge.h"
#include "harness/range/diagnosis.h"
#include "harness/trial/redaction.h"

namespace sandproof {
namespace {

/// After this many, waiting out every other check as well would only waste the user's time.
constexpr int kMostHangsInARow = 4;

}  // namespace

void require_range(TrialPool& pool, const RunSettings& settings) {
  if (::access(probe_program().c_str(), X_OK) != 0) {
    throw common::Error(probe_program().native() + " is missing",
                        "build or install sandproof whole, with the probe beside it");
  }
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

void require_place(TrialPool& pool, const Backend& /*backend*/, const RunSettings& settings) {
  require_range(pool, settings);
}

Examiner::Examiner(TrialPool& pool, Backend backend, const RunSettings& settings)
    : pool_(pool), backend_(std::move(backend)), settings_(settings) {
  try {
    installation_ = locate(backend_);
  } catch (const common::Error& error) {
    obstacle_ = {TroubleKind::malfunction, error.what(), error.remedy()};
    return;
  }
  const Scenario rehearsal;
  const Observations seen =
      pool_.run_alone({&rehearsal, &backend_, &installation_, &settings_, settings_.timeout});
  offer_ = seen.offer;
  if (const Trouble* trouble = seen.trouble()) {
    obstacle_ = *trouble;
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
          .command = redact_command(backend_.command),
          .services = services};
}

void Examiner::describe_mode(RunInfo& run) const { run.mode = Mode::sealed_range; }

std::vector<CheckResult> Examiner::examine(const std::vector<const Scenario*>& scenarios,
                                           const OnResult& on_result) {
  std::vector<CheckResult> results(scenarios.size());
  for (size_t index = 0; index < scenarios.size(); ++index) {
    start_check(*scenarios[index], [&, index](CheckResult result) {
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
  try {
    if (const auto& limit = scenario.limit) {
      attempt.load =
          plan_load(limit->first, limit->second, offer_, backend_.fixed_limits, settings_.ceilings);
    }
  } catch (const Trouble& trouble) {
    deliver(not_run(scenario, Verdict::inconclusive, trouble.cause, trouble.remedy));
    return;
  }
  start_trials(attempt, deliver);
}

void Examiner::start_trials(const TrialPlan& attempt,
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
  pool_.start(control, keep_as(&BothTrials::control));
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
