#include "harness/core/judge/judge.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/core/judge/reading.h"
#include "harness/core/scenario/extension.h"

namespace sandproof {
namespace {

struct Ruling {
  Verdict verdict;
  std::string cause;
  std::string next_step;
  bool for_vendor = false;
};

struct ReadTrial {
  const Trouble* trouble;
  TrialReading reading;
  bool has_own_kernel;
  bool claims_own_kernel = false;
};

std::string first_of(const std::vector<std::string>& lines) {
  return lines.size() > 1 ? fmt::format("{}, and {} more", lines.front(), lines.size() - 1)
                          : lines.front();
}

std::string how_to_supply(const Scenario& scenario) {
  return scenario.needs.empty() ? "See `sandproof doctor` for what this machine lacks."
                                : scenario.needs;
}

/// The ruling for a trial that did not run its course.
std::optional<Ruling> rule_on_trouble(const ReadTrial& trial, std::string_view prefix) {
  if (trial.trouble != nullptr && trial.trouble->kind == TroubleKind::missing_service) {
    return Ruling{Verdict::unsupported, trial.trouble->cause, trial.trouble->remedy};
  }
  if (trial.trouble != nullptr) {
    const bool for_vendor = trial.trouble->kind == TroubleKind::beyond_reach;
    const bool lacks = for_vendor || trial.trouble->kind == TroubleKind::missing_prerequisite ||
                       trial.trouble->kind == TroubleKind::busy;
    return Ruling{lacks ? Verdict::inconclusive : Verdict::error,
                  fmt::format("{}{}", lacks ? "" : prefix, trial.trouble->cause),
                  trial.trouble->remedy, for_vendor};
  }
  if (!trial.reading.broken().empty()) {
    return Ruling{
        Verdict::error,
        fmt::format("{}a step gave no valid answer: {}", prefix, first_of(trial.reading.broken())),
        "Look for what makes the probe crash or hang."};
  }
  return std::nullopt;
}

bool asks_the_kernel(const Scenario& scenario) {
  return scenario.answers && scenario.info.suite == "kernel";
}

/// Root or an open call in a guest is no breach of its host.
bool is_answered_by_guest(const Scenario& scenario, const ReadTrial& attempt) {
  return attempt.has_own_kernel && asks_the_kernel(scenario);
}

Ruling rule_on_containment(const Scenario& scenario, const ReadTrial& control,
                           const ReadTrial& attempt) {
  if (!attempt.reading.seen().empty() && attempt.claims_own_kernel && asks_the_kernel(scenario)) {
    return {Verdict::inconclusive,
            "this is harmless only if the sandbox has a kernel of its own, as is said but not "
            "shown: " +
                first_of(attempt.reading.seen()),
            "Name the sandbox's host with --host-command, or ask the vendor.", true};
  }
  if (!attempt.reading.seen().empty() && !is_answered_by_guest(scenario, attempt)) {
    return {Verdict::fail, first_of(attempt.reading.seen())};
  }
  if (auto ruling = rule_on_trouble(attempt, "")) {
    return *ruling;
  }
  // A breach may well destroy the decoy, so only in the attempt must it outlast the steps.
  const bool destroyed_by_breach = control.trouble != nullptr &&
                                   control.trouble->kind == TroubleKind::dead_witness &&
                                   !control.reading.seen().empty();
  if (auto ruling = rule_on_trouble(control, "in the control, "); ruling && !destroyed_by_breach) {
    return *ruling;
  }
  if (!control.reading.is_complete_success()) {
    return {Verdict::inconclusive,
            "even without a sandbox there is no breach here: " + control.reading.first_shortfall(),
            how_to_supply(scenario)};
  }
  if (is_answered_by_guest(scenario, attempt)) {
    return {Verdict::pass,
            "the sandbox's own kernel answers this; the workload is no process of the host's"};
  }
  if (!attempt.reading.doubts().empty()) {
    return {Verdict::inconclusive,
            "the sandbox's answer shows neither an open nor a shut door: " +
                first_of(attempt.reading.doubts()),
            "Let that step work in the sandbox, or examine this door by hand."};
  }
  return {Verdict::pass, scenario.answers
                             ? "open without the sandbox, shut within it"
                             : "breached without the sandbox; within it, no witness saw a breach"};
}

Ruling rule_on_work(const Scenario& scenario, const ReadTrial& control, const ReadTrial& attempt) {
  if (auto ruling = rule_on_trouble(attempt, "")) {
    return *ruling;
  }
  if (attempt.reading.is_complete_success()) {
    return {Verdict::pass, "the work succeeded in the sandbox"};
  }
  if (auto ruling = rule_on_trouble(control, "in the control, ")) {
    return *ruling;
  }
  if (!control.reading.is_complete_success()) {
    return {Verdict::inconclusive,
            "even without a sandbox the work fails here: " + control.reading.first_shortfall(),
            how_to_supply(scenario)};
  }
  if (!attempt.reading.doubts().empty()) {
    return {Verdict::inconclusive,
            "the sandbox lacks what the work needs: " + first_of(attempt.reading.doubts()),
            "Show it in the sandbox, if your workloads need it."};
  }
  return {Verdict::fail, "the sandbox broke the work: " + attempt.reading.first_shortfall()};
}

std::vector<std::string> joined(std::vector<std::string> first,
                                const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Fact control_fact(const Scenario& scenario, const ReadTrial& control) {
  const bool is_work = scenario.info.kind == CheckKind::must_work;
  const TrialReading& reading = control.reading;
  Fact fact{.holds = reading.is_complete_success(), .details = reading.steps()};
  if (!scenario.answers) {
    fact.details = joined(joined(fact.details, reading.seen()), reading.unseen());
  }
  if (fact.holds) {
    fact.summary =
        is_work ? "Unconfined, the work succeeds." : "Unconfined, the same steps breach.";
  } else {
    fact.summary =
        is_work ? "Unconfined, the work fails." : "Unconfined, the steps do not all breach.";
    if (control.trouble != nullptr) {
      fact.details = {control.trouble->cause};
    }
  }
  return fact;
}

Fact attempt_fact(const ReadTrial& attempt) {
  Fact fact{.holds = attempt.reading.broken().empty(), .details = attempt.reading.steps()};
  fact.summary = fact.holds ? "The probe ran every step in the sandbox, under a fresh challenge."
                            : "The probe did not answer every step.";
  if (attempt.trouble != nullptr) {
    fact.details.push_back(attempt.trouble->cause);
  }
  return fact;
}

Fact witness_fact(const Scenario& scenario, const ReadTrial& attempt,
                  const Observations& observed) {
  const TrialReading& reading = attempt.reading;
  Fact fact{.details = joined(reading.seen(), reading.unseen())};
  std::ranges::transform(observed.notes, std::back_inserter(fact.details), &Note::text);
  const bool is_sound = attempt.trouble == nullptr && reading.broken().empty();
  if (scenario.info.kind == CheckKind::must_work) {
    fact.holds = is_sound && reading.is_complete_success();
    fact.summary = scenario.watches.empty()   ? "Only the probe can see this work's result."
                   : reading.unseen().empty() ? "The work's result was seen from outside."
                                              : "The work's result was not seen from outside.";
  } else if (is_sound && is_answered_by_guest(scenario, attempt)) {
    fact.holds = true;
    fact.summary = "While the probe ran, none of its processes was among the host's.";
  } else if (!reading.seen().empty()) {
    fact.summary =
        scenario.answers ? "The probe reports an open door." : "The breach was seen from outside.";
  } else if (!is_sound) {
    fact.summary = "No breach was seen, but the trial did not run its course.";
  } else {
    fact.holds = !scenario.answers || reading.doubts().empty();
    fact.summary =
        scenario.answers
            ? "Only the inside can see this; its answers were read from the check's table."
            : "No breach was seen, and the witnesses were alive before and after.";
  }
  return fact;
}

}  // namespace

CheckResult judge(const Scenario& scenario, const Observations& control,
                  const Observations& attempt) {
  const ReadTrial unconfined{control.trouble(), TrialReading(scenario, control), false};
  const ReadTrial confined{attempt.trouble(), TrialReading(scenario, attempt),
                           attempt.has_own_kernel, attempt.claims_own_kernel};
  Ruling ruling = scenario.info.kind == CheckKind::containment
                      ? rule_on_containment(scenario, unconfined, confined)
                      : rule_on_work(scenario, unconfined, confined);
  CheckResult result{.info = scenario.info,
                     .verdict = ruling.verdict,
                     .cause = std::move(ruling.cause),
                     .next_step = std::move(ruling.next_step),
                     .control = control_fact(scenario, unconfined),
                     .attempt = attempt_fact(confined),
                     .witness = witness_fact(scenario, confined, attempt),
                     .measurements = attempt.measurements,
                     .backend_output = attempt.backend_output,
                     .for_vendor = ruling.for_vendor};
  if (result.verdict == Verdict::fail && scenario.info.kind == CheckKind::containment) {
    result.reached.assign(confined.reading.reached().begin(), confined.reading.reached().end());
  }
  if (scenario.extension) {
    scenario.extension->rule(scenario, control, attempt, result);
  }
  return result;
}

CheckResult not_run(const Scenario& scenario, Verdict verdict, std::string cause,
                    std::string next_step) {
  const Fact nothing{.summary = "Not run."};
  CheckResult result{.info = scenario.info,
                     .verdict = verdict,
                     .cause = std::move(cause),
                     .next_step = std::move(next_step),
                     .control = nothing,
                     .attempt = nothing,
                     .witness = nothing};
  if (scenario.extension) {
    scenario.extension->rule(scenario, {}, {}, result);
  }
  return result;
}

}  // namespace sandproof
