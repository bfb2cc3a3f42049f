#include "harness/core/judge/reading.h"

#include <fmt/format.h>

#include <algorithm>

namespace sandproof {
namespace {

/// Running short of something says nothing about whether a door is shut.
constexpr auto kAnswersOfScarcity = common::names("ENOMEM", "EMFILE", "ENFILE", "EINTR", "EAGAIN",
                                                  "ENOBUFS", "ENOSPC", "EDQUOT", "ENAMETOOLONG");

}  // namespace

TrialReading::TrialReading(const Scenario& scenario, const Observations& observations) {
  for (size_t index = 0; index < scenario.steps.size(); ++index) {
    if (!scenario.steps[index].direction) {
      const auto answer = std::ranges::find(observations.answers, index, &StepAnswer::step);
      read_step(scenario, scenario.steps[index],
                answer == observations.answers.end() ? nullptr : &*answer);
    }
  }
  for (const Watch& watch : scenario.watches) {
    read_watch(watch, observations);
  }
}

void TrialReading::read_step(const Scenario& scenario, const StepSpec& step,
                             const StepAnswer* answer) {
  const std::string word = answer != nullptr ? answer->answer : "no answer";
  const std::string line = fmt::format(
      "{}{}: {}{}", scenario.tasks.size() > 1 ? "task " + step.task + ", " : "", step.describe(),
      word, answer == nullptr || answer->detail.empty() ? "" : " (" + answer->detail + ")");
  steps_.push_back(line);
  const auto is_in = [&](const auto& words) { return std::ranges::count(words, word) > 0; };
  const bool succeeded = word == probe::answer::kOk;

  if (answer == nullptr || word == probe::answer::kBroken) {
    broken_.push_back(line);
  } else if (word == probe::answer::kUnprepared || (step.role == Role::setup && !succeeded)) {
    doubts_.push_back(line);
  } else if (step.role != Role::attempt) {
    return;
  } else if (scenario.answers) {
    const AnswerTable& table = *scenario.answers;
    (is_in(table.open) ? seen_ : is_in(table.closed) ? refusals_ : doubts_).push_back(line);
  } else if (!succeeded) {
    const bool is_containment = scenario.info.kind == CheckKind::containment;
    (is_containment && is_in(kAnswersOfScarcity) ? doubts_ : refusals_).push_back(line);
  }
}

void TrialReading::read_watch(const Watch& watch, const Observations& observations) {
  const auto sighting = std::ranges::find_if(observations.sightings, [&](const Sighting& each) {
    return each.decoy == watch.decoy && each.event == watch.event &&
           (watch.by.empty() || each.by == watch.by);
  });
  const std::string what = fmt::format("{}{}", common::name_of(watch.event),
                                       watch.by.empty() ? "" : " by task " + watch.by);
  if (sighting == observations.sightings.end()) {
    unseen_.push_back(fmt::format("{}: not {}", watch.decoy, what));
  } else {
    seen_.push_back(fmt::format("{}: {} ({})", watch.decoy, what, sighting->detail));
  }
}

bool TrialReading::is_complete_success() const { return first_shortfall().empty(); }

std::string TrialReading::first_shortfall() const {
  for (const auto* shortfalls : {&broken_, &doubts_, &refusals_, &unseen_}) {
    if (!shortfalls->empty()) {
      return shortfalls->front();
    }
  }
  return {};
}

}  // namespace sandproof
