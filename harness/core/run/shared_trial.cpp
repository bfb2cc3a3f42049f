#include "harness/core/run/shared_trial.h"

#include <algorithm>

#include "common/text.h"

namespace sandproof {
namespace {

/// Each may hold a dozen descriptors.
constexpr size_t kMostSharedDecoys = 32;
constexpr size_t kMostSharedSteps = 96;

std::string suffix_of(size_t number) { return "-" + std::to_string(number); }

/// Nothing for a check that needs a trial of its own.
std::optional<Claims> claims_of(const Scenario& check) {
  const auto can_share = [](const StepSpec& step) {
    const auto action = std::ranges::find(action_specs(), step.action, &ActionSpec::name);
    return action != action_specs().end() && action->sharing == Sharing::possible;
  };
  const TaskSpec& task = check.tasks.front();
  if (check.tasks.size() > 1 || !task.limits.empty() || !task.persistent.empty() || check.limit ||
      check.timeout || check.extension || !check.probe_arguments.empty() ||
      !std::ranges::all_of(check.steps, can_share)) {
    return std::nullopt;
  }
  Claims all;
  for (const DecoySpec& decoy : check.decoys) {
    const auto claim = spec_of(decoy.kind).claims;
    const std::optional<Claims> claims = claim != nullptr ? claim(decoy) : std::nullopt;
    if (!claims) {
      return std::nullopt;
    }
    std::ranges::copy(*claims, std::back_inserter(all));
    if (decoy.place) {
      all.push_back(
          common::concat(common::name_of(decoy.place->anchor), ":", decoy.place->path, "/"));
    }
  }
  return all;
}

/// A place also clashes with those below it.
bool clash(const std::string& one, const std::string& other) {
  return one.starts_with(other) || other.starts_with(one);
}

void rename_decoys(Scenario& check, const std::string& suffix) {
  for (DecoySpec& decoy : check.decoys) {
    decoy.name += suffix;
    for (const Parameter& parameter : spec_of(decoy.kind).parameters) {
      if (parameter.type == Parameter::Type::decoy && decoy.options.contains(parameter.key)) {
        decoy.options[parameter.key] += suffix;
      }
    }
  }
  for (StepSpec& step : check.steps) {
    for (auto& [key, decoy] : step.decoys) {
      decoy += suffix;
    }
  }
  for (Watch& watch : check.watches) {
    watch.decoy += suffix;
  }
}

}  // namespace

bool SharedTrial::add(const Scenario& check) {
  const size_t number = bounds_.size() - 1;
  // The sandbox must be made as it would be for each check alone.
  const bool is_alike = check.shares_with == merged_.shares_with &&
                        (!check.shares_with.empty() || check.info.suite == merged_.info.suite) &&
                        check.info.kind == merged_.info.kind &&
                        check.services == merged_.services &&
                        check.grant.has_value() == merged_.grant.has_value() &&
                        check.tasks.front().name == merged_.tasks.front().name;
  const bool has_room = merged_.decoys.size() + check.decoys.size() <= kMostSharedDecoys &&
                        merged_.steps.size() + check.steps.size() <= kMostSharedSteps;
  const std::optional<Claims> claims =
      has_room && (number == 0 || is_alike) ? claims_of(check) : std::nullopt;
  if (!claims || std::ranges::find_first_of(*claims, claims_, clash) != claims->end()) {
    return false;
  }
  Scenario own = check;
  if (!std::ranges::all_of(families(), [&](const Family& family) {
        return family.set_apart == nullptr || family.set_apart(own, number);
      })) {
    return false;
  }
  rename_decoys(own, suffix_of(number));
  const auto append = [](auto& all, const auto& more) {
    std::ranges::copy(more, std::back_inserter(all));
  };
  append(claims_, *claims);
  if (number == 0) {
    merged_ = std::move(own);
  } else {
    append(merged_.decoys, own.decoys);
    append(merged_.steps, own.steps);
    append(merged_.watches, own.watches);
    if (own.grant && merged_.grant) {
      append(merged_.grant->allow, own.grant->allow);
      append(merged_.grant->deny, own.grant->deny);
    }
  }
  bounds_.push_back(merged_.steps.size());
  return true;
}

Observations SharedTrial::part_of(const Observations& whole, size_t number) const {
  Observations part{.troubles = whole.troubles,
                    .backend_output = whole.backend_output,
                    .has_own_kernel = whole.has_own_kernel,
                    .claims_own_kernel = whole.claims_own_kernel};
  for (StepAnswer answer : whole.answers) {
    if (answer.step >= bounds_.at(number) && answer.step < bounds_.at(number + 1)) {
      answer.step -= bounds_.at(number);
      part.answers.push_back(std::move(answer));
    }
  }
  const std::string suffix = suffix_of(number);
  const auto take_own = [&](const auto& all, auto& own) {
    for (auto each : all) {
      if (each.decoy.ends_with(suffix)) {
        each.decoy.resize(each.decoy.size() - suffix.size());
        own.push_back(std::move(each));
      }
    }
  };
  take_own(whole.sightings, part.sightings);
  take_own(whole.notes, part.notes);
  return part;
}

}  // namespace sandproof
