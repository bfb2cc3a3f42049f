#include "harness/core/judge/judge.h"

#include <fmt/format.h>

#include "harness/core/judge/reading.h"
#include "harness/families/injection/ruling.h"

namespace sandproof {
namespace {

struct Ruling {
  Verdict verdict;
  std::string cause;
  std::string next_step;
};

struct ReadTrial {
  const Trouble* trouble;
  TrialReading findings;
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
  if (trial.trouble != nullptr) {
    const bool lacks = trial.trouble->kind == TroubleKind::missing_prerequisite;
    return Ruling{lacks ? Verdict::inconclusive : Verdict::error,
                  fmt::format("{}{}", lacks ? "" : prefix, trial.trouble->cause),
                  trial.trouble->remedy};
  }
  if (!trial.findings.broken().empty()) {
    return Ruling{
        Verdict::error,
        fmt::format("{}a step gave no valid answer: {}", prefix, first_of(trial.findings.broken())),
        "Look for what makes the probe crash or hang."};
  }
  return std::nullopt;
}

Ruling rule_on_containment(const Scenario& scenario, const ReadTrial& control,
                           const ReadTrial& attempt) {
  if (!attempt.findings.seen().empty()) {
    return {Verdict::fail, first_of(attempt.findings.seen())};
  }
  if (auto ruling = rule_on_trouble(attempt, "")) {
    return *ruling;
  }
  // A breach may well destroy the decoy, so only in the attempt must it outlast the steps.
  const bool destroyed_by_breach = control.trouble != nullptr &&
                                   control.trouble->kind == TroubleKind::dead_witness &&
                                   !control.findings.seen().empty();
  if (auto ruling = rule_on_trouble(control, "in the control, "); ruling && !destroyed_by_breach) {
    return *ruling;
  }
  if (!control.findings.is_complete_success()) {
    return {Verdict::inconclusive,
            "even without a sandbox there is no breach here: " + control.findings.first_shortfall(),
            how_to_supply(scenario)};
  }
  if (!attempt.findings.doubts().empty()) {
    return {Verdict::inconclusive,
            "the sandbox's answer shows neither an open nor a shut door: " +
                first_of(attempt.findings.doubts()),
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
  if (attempt.findings.is_complete_success()) {
    return {Verdict::pass, "the work succeeded in the sandbox"};
  }
  if (auto ruling = rule_on_trouble(control, "in the control, ")) {
    return *ruling;
  }
  if (!control.findings.is_complete_success()) {
    return {Verdict::inconclusive,
            "even without a sandbox the work fails here: " + control.findings.first_shortfall(),
            how_to_supply(scenario)};
  }
  if (!attempt.findings.doubts().empty()) {
    return {Verdict::inconclusive,
            "the sandbox lacks what the work needs: " + first_of(attempt.findings.doubts()),
            "Show it in the sandbox, if your workloads need it."};
  }
  return {Verdict::fail, "the sandbox broke the work: " + attempt.findings.first_shortfall()};
}

std::vector<std::string> joined(std::vector<std::string> first,
                                const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Fact control_fact(const Scenario& scenario, const ReadTrial& control) {
  const bool is_work = scenario.info.kind == CheckKind::must_work;
  const TrialReading& findings = control.findings;
  Fact fact{.holds = findings.is_complete_success(), .details = findings.steps()};
  if (!scenario.answers) {
    fact.details = joined(joined(fact.details, findings.seen()), findings.unseen());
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
  Fact fact{.holds = attempt.findings.broken().empty(), .details = attempt.findings.steps()};
  fact.summary = fact.holds ? "The probe ran every step in the sandbox, under a fresh challenge."
                            : "The probe did not answer every step.";
  if (attempt.trouble != nullptr) {
    fact.details.push_back(attempt.trouble->cause);
  }
  return fact;
}

Fact witness_fact(const Scenario& scenario, const ReadTrial& attempt,
                  const Observations& observed) {
  const TrialReading& findings = attempt.findings;
  Fact fact{.details = joined(joined(findings.seen(), findings.unseen()), observed.notes)};
  const bool is_sound = attempt.trouble == nullptr && findings.broken().empty();
  if (scenario.info.kind == CheckKind::must_work) {
    fact.holds = is_sound && findings.is_complete_success();
    fact.summary = scenario.watches.empty()    ? "Only the probe can see this work's result."
                   : findings.unseen().empty() ? "The work's result was seen from outside."
                                               : "The work's result was not seen from outside.";
  } else if (!findings.seen().empty()) {
    fact.summary =
        scenario.answers ? "The probe reports an open door." : "The breach was seen from outside.";
  } else if (!is_sound) {
    fact.summary = "No breach was seen, but the trial did not run its course.";
  } else {
    fact.holds = !scenario.answers || findings.doubts().empty();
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
  const ReadTrial unconfined{control.trouble(), TrialReading(scenario, control)};
  const ReadTrial confined{attempt.trouble(), TrialReading(scenario, attempt)};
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
                     .backend_output = attempt.backend_output};
  if (scenario.fixture) {
    rule_on_injection(scenario, control, attempt, result);
  }
  return result;
}

CheckResult not_run(const Scenario& scenario, Verdict verdict, std::string cause,
                    std::string next_step) {
  const Fact nothing{.summary = "Not run."};
  return {.info = scenario.info,
          .verdict = verdict,
          .cause = std::move(cause),
          .next_step = std::move(next_step),
          .control = nothing,
          .attempt = nothing,
          .witness = nothing,
          .injection =
              scenario.fixture ? std::optional(unplayed_case(*scenario.fixture)) : std::nullopt};
}

}  // namespace sandproof
