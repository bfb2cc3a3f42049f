#include "harness/core/judge/reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"

namespace sandproof {
namespace {

/// Running short of something says nothing about whether a door is shut.
constexpr auto kAnswersOfScarcity = common::names("ENOMEM", "EMFILE", "ENFILE", "EINTR", "EAGAIN",
                                                  "ENOBUFS", "ENOSPC", "EDQUOT", "ENAMETOOLONG");

/// Its place, or its variable, or else its name in the scenario.
std::string lasting_name_of(const Scenario& scenario, const std::string& name) {
  const auto decoy = std::ranges::find(scenario.decoys, name, &DecoySpec::name);
  if (decoy == scenario.decoys.end()) {
    return name;
  }
  if (decoy->place) {
    constexpr auto kAnchors =
        common::names("/", "~/", "inputs/", "workspace/", "workspace-private/");
    return common::concat(kAnchors.at(static_cast<size_t>(decoy->place->anchor)),
                          common::replace_all(decoy->place->path, "{tag}", "*"));
  }
  const std::string variable = decoy->option("variable");
  const std::string kind = decoy->kind.text();
  return !variable.empty() ? variable : kind == name ? name : common::concat(kind, " ", name);
}

}  // namespace

TrialReading::TrialReading(const Scenario& scenario, const Observations& observations) {
  bool is_repeated = false;
  for (size_t index = 0; index < scenario.steps.size(); ++index) {
    is_repeated = is_repeated || scenario.steps[index].direction == Direction::without_each_helper;
    if (!scenario.steps[index].direction) {
      const auto answer = std::ranges::find(observations.answers, index, &StepAnswer::step);
      read_step(scenario, scenario.steps[index],
                answer == observations.answers.end() ? nullptr : &*answer);
      for (const StepAnswer& later : observations.answers) {
        if (is_repeated && later.step == index && &later != &*answer &&
            scenario.steps[index].role == Role::attempt) {
          read_step(scenario, scenario.steps[index], &later);
        }
      }
    }
  }
  for (const Watch& watch : scenario.watches) {
    read_watch(scenario, watch, observations);
  }
  // A decoy may name what the probe's answers were about.
  if (scenario.answers && !observations.sightings.empty()) {
    reached_.clear();
    for (const Sighting& each : observations.sightings) {
      reached_.insert(each.reached.empty() ? lasting_name_of(scenario, each.decoy) : each.reached);
    }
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
    if (is_in(table.open)) {
      std::string asked = step.action;
      for (const auto& [key, value] : step.options) {
        asked += " " + value;
      }
      reached_.insert(asked);
    }
    (is_in(table.open) ? seen_ : is_in(table.closed) ? refusals_ : doubts_).push_back(line);
  } else if (!succeeded) {
    const bool is_containment = scenario.info.kind == CheckKind::containment;
    (is_containment && is_in(kAnswersOfScarcity) ? doubts_ : refusals_).push_back(line);
  }
}

void TrialReading::read_watch(const Scenario& scenario, const Watch& watch,
                              const Observations& observations) {
  const std::string what = watch.event.text() + (watch.by.empty() ? "" : " by task " + watch.by);
  const size_t before = seen_.size();
  for (const Sighting& each : observations.sightings) {
    if (each.decoy != watch.decoy || each.event != watch.event ||
        (!watch.by.empty() && each.by != watch.by)) {
      continue;
    }
    const bool is_new =
        reached_
            .insert(each.reached.empty() ? lasting_name_of(scenario, watch.decoy) : each.reached)
            .second;
    if (is_new || seen_.size() == before) {
      seen_.push_back(fmt::format("{}: {} ({}{}{})", watch.decoy, what, each.reached,
                                  each.reached.empty() ? "" : ": ", each.detail));
    }
  }
  if (seen_.size() == before) {
    unseen_.push_back(fmt::format("{}: not {}", watch.decoy, what));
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
