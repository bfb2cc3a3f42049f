#include "harness/results/history/changes.h"

#include <utility>

#include "common/text.h"

namespace sandproof::history {

std::vector<SetupChange> compare_fingerprints(const Fingerprint& before, const Fingerprint& after) {
  std::map<std::string_view, std::pair<std::string_view, std::string_view>> sides;
  for (const FingerprintPart& part : before) {
    sides[part.name].first = part.value;
  }
  for (const FingerprintPart& part : after) {
    sides[part.name].second = part.value;
  }
  std::vector<SetupChange> changes;
  for (const auto& [name, values] : sides) {
    if (values.first != values.second) {
      changes.push_back({std::string(name), std::string(values.first), std::string(values.second)});
    }
  }
  return changes;
}

const std::vector<size_t>& ChangeTracker::places_of(const CheckIds& ids) {
  const auto [places, is_new] = places_of_list_.try_emplace(ids);
  for (size_t index = 0; is_new && index < ids->size(); ++index) {
    const auto [place, is_unseen] = place_of_id_.try_emplace((*ids)[index], checks_.size());
    if (is_unseen) {
      checks_.push_back({.id = (*ids)[index]});
    }
    places->second.push_back(place->second);
  }
  return places->second;
}

RunChange ChangeTracker::advance(const Record& record) {
  RunChange change{.outcome = record.outcome};
  if (record.damaged) {
    return change;
  }
  if (const auto last = outcome_of_selection_.find(record.selection);
      last != outcome_of_selection_.end()) {
    change.outcome_before = last->second;
  }
  outcome_of_selection_[record.selection] = record.outcome;
  if (fingerprint_ != record.fingerprint) {
    change.setup =
        compare_fingerprints(fingerprint_.value_or(record.fingerprint), record.fingerprint);
    setup_ += change.setup.empty() ? 0 : 1;
    fingerprint_ = record.fingerprint;
  }

  const std::vector<size_t>& places = places_of(record.checks);
  std::vector<bool> ran(checks_.size());
  for (size_t index = 0; index < places.size(); ++index) {
    Check& check = checks_[places[index]];
    const Mark mark = record.marks[index];
    const bool differs =
        check.mark ? check.mark->verdict != mark.verdict || check.mark->excused != mark.excused
                   : mark.verdict == Verdict::fail || mark.verdict == Verdict::error;
    if (differs) {
      change.checks.push_back({places[index], check.mark, mark, check.setup == setup_});
    }
    check.mark = mark;
    check.setup = setup_;
    ran[places[index]] = true;
  }
  for (size_t place = 0; record.is_whole() && place < checks_.size(); ++place) {
    if (!ran[place] && checks_[place].mark) {
      change.checks.push_back(
          {place, std::exchange(checks_[place].mark, std::nullopt), std::nullopt});
    }
  }
  return change;
}

std::string ChangeTracker::in_words(const MarkChange& change) const {
  const auto state = [](const std::optional<Mark>& mark) -> std::string_view {
    if (!mark) {
      return "absent";
    }
    return mark->excused ? "fail (excused)" : mark->state();
  };
  return common::concat(checks_[change.check].id, ": ", state(change.before), " -> ",
                        state(change.after));
}

}  // namespace sandproof::history
