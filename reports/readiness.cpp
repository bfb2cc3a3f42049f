#include "reports/readiness.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using common::concat;

bool lists(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// What the whole catalogue has to say about one item.
struct ItemEvidence {
  std::vector<std::string> checks;
  std::vector<std::string> failed;
  std::map<Verdict, size_t> verdicts;
  size_t left_out = 0;
  /// The suites that have a containment check for the item, whatever became of it.
  std::set<std::string> containment_suites;

  [[nodiscard]] size_t count(Verdict verdict) const {
    return verdicts.contains(verdict) ? verdicts.at(verdict) : 0;
  }
};

ItemEvidence gather_evidence(const ChecklistItem& item, const Results& results) {
  ItemEvidence evidence;
  const auto add_if_mapped = [&](const CheckInfo& info) {
    if (!lists(info.checklist, item.id) && !lists(item.suites, info.suite)) {
      return false;
    }
    evidence.checks.push_back(info.id);
    if (info.kind == CheckKind::containment) {
      evidence.containment_suites.insert(info.suite);
    }
    return true;
  };
  for (const CheckResult& check : results.checks) {
    if (add_if_mapped(check.info)) {
      ++evidence.verdicts[check.verdict];
      if (check.verdict == Verdict::fail) {
        evidence.failed.push_back(check.info.id);
      }
    }
  }
  for (const CheckInfo& info : results.left_out) {
    evidence.left_out += add_if_mapped(info) ? 1 : 0;
  }
  return evidence;
}

/// Everything but a failure that keeps the item from being met, as phrases.
std::vector<std::string> evidence_gaps(const ChecklistItem& item, const ItemEvidence& evidence) {
  std::vector<std::string> gaps;
  const auto note = [&](size_t count, std::string_view what) {
    if (count > 0) {
      gaps.push_back(concat(std::to_string(count), " ", what));
    }
  };
  note(evidence.count(Verdict::error), "ended in an error");
  note(evidence.count(Verdict::inconclusive), "inconclusive");
  note(evidence.count(Verdict::unsupported), "unsupported");
  note(evidence.left_out, "left out");
  if (evidence.containment_suites.empty()) {
    gaps.emplace_back("must-work checks alone cannot show it");
  }
  std::vector<std::string> absent;
  for (const auto* suites : {&item.suites, &item.needs_suites}) {
    for (const std::string& suite : *suites) {
      if (!evidence.containment_suites.contains(suite) && !lists(absent, suite)) {
        absent.push_back(suite);
      }
    }
  }
  if (!absent.empty()) {
    gaps.push_back(concat("no containment check for it in the ",
                          absent.size() == 1 ? "suite " : "suites ", common::join(absent, ", ")));
  }
  return gaps;
}

struct Assessment {
  ItemStatus status;
  std::string reason;
};

Assessment assess_technically(const ChecklistItem& item, const ItemEvidence& evidence) {
  const std::string of_all = concat(" of ", counted(evidence.checks.size(), "check"));
  if (!evidence.failed.empty()) {
    return {ItemStatus::failed, concat(std::to_string(evidence.failed.size()), of_all,
                                       " failed: ", first_few(evidence.failed), ".")};
  }
  if (item.evidence == Evidence::attestation) {
    return {ItemStatus::untested, "No check can show this."};
  }
  if (evidence.checks.empty()) {
    return {ItemStatus::untested, "The catalogue has no check for it."};
  }
  const size_t passed = evidence.count(Verdict::pass);
  const std::string score = concat(std::to_string(passed), of_all, " passed");
  const std::vector<std::string> gaps = evidence_gaps(item, evidence);
  if (gaps.empty()) {
    return {ItemStatus::met, score + "."};
  }
  return {passed > 0 ? ItemStatus::partial : ItemStatus::untested,
          concat(score, "; ", common::join(gaps, "; "), ".")};
}

bool is_moot(const ChecklistItem& item, const ItemEvidence& evidence, const Checklist& checklist,
             const Results& results) {
  if (item.not_applicable_given.empty() || evidence.containment_suites.empty() ||
      evidence.count(Verdict::unsupported) != evidence.checks.size()) {
    return false;
  }
  return std::any_of(checklist.items.begin(), checklist.items.end(), [&](const auto& premise) {
    return premise.id == item.not_applicable_given &&
           assess_technically(premise, gather_evidence(premise, results)).status == ItemStatus::met;
  });
}

/// An attestation adds what checks cannot show. It never stands in for one that did not pass.
void weigh_attestation(AssessedItem& item, const Attestation* attestation, bool all_checks_passed) {
  if (attestation != nullptr && is_in_force(attestation->state)) {
    if (item.evidence == Evidence::attestation && all_checks_passed) {
      item.status = ItemStatus::attested;
    } else if (item.status == ItemStatus::untested) {
      item.status = ItemStatus::partial;
    }
    item.reason +=
        concat(" Attested by ", attestation->owner, " until ", attestation->expires, ".");
    return;
  }
  if (item.status == ItemStatus::met) {
    item.status = ItemStatus::partial;
    item.reason = "The technical half is met: " + item.reason;
  }
  if (attestation == nullptr) {
    item.reason += " An owner's attestation is missing.";
  } else if (attestation->state == Validity::postdated) {
    item.reason +=
        concat(" Its attestation is dated ", attestation->date, ", which is yet to come.");
  } else {
    item.reason += concat(" Its attestation expired after ", attestation->expires, ".");
  }
}

AssessedItem assess_item(const ChecklistItem& item, const Checklist& checklist,
                         const Results& results, const std::vector<Attestation>& attestations) {
  const ItemEvidence evidence = gather_evidence(item, results);
  const Assessment found =
      is_moot(item, evidence, checklist, results)
          ? Assessment{ItemStatus::not_applicable,
                       concat(
                           item.not_applicable_given,
                           " is met, and the backend offers no service that this item is about.")}
          : assess_technically(item, evidence);
  AssessedItem assessed{.id = item.id,
                        .area = item.area,
                        .statement = item.statement,
                        .evidence = item.evidence,
                        .status = found.status,
                        .technical_status = found.status,
                        .reason = found.reason,
                        .checks = evidence.checks};
  if (item.evidence == Evidence::technical || found.status == ItemStatus::not_applicable) {
    return assessed;
  }
  const auto attestation = std::ranges::find(attestations, item.id, &Attestation::item);
  weigh_attestation(assessed, attestation == attestations.end() ? nullptr : &*attestation,
                    evidence.count(Verdict::pass) == evidence.checks.size());
  return assessed;
}

Standing climb_phases(const Readiness& readiness, Counting counting) {
  Standing standing;
  for (const Phase& phase : readiness.phases) {
    standing.blockers = blockers_of(phase, readiness, counting);
    if (!standing.blockers.empty() || lacks_history(readiness, phase)) {
      break;
    }
    ++standing.phase;
  }
  return standing;
}

}  // namespace

std::vector<std::string> blockers_of(const Phase& phase, const Readiness& readiness,
                                     Counting counting) {
  // With its items passed over, a phase that only owners can vouch for would rest on nothing.
  const bool can_be_shown =
      !phase.needs_history.empty() || std::ranges::any_of(phase.items, [&](const std::string& id) {
        const AssessedItem* item = find_item(readiness, id);
        return item != nullptr && item->evidence != Evidence::attestation;
      });
  const auto holds =
      counting == Counting::technical && can_be_shown ? holds_technically : holds_in_full;
  std::vector<std::string> blockers;
  for (const std::string& id : phase.items) {
    const AssessedItem* item = find_item(readiness, id);
    if (item == nullptr || !holds(*item)) {
      blockers.push_back(id);
    }
  }
  return blockers;
}

bool holds_technically(const AssessedItem& item) {
  if (item.evidence == Evidence::attestation) {
    return item.technical_status != ItemStatus::failed;
  }
  return item.technical_status == ItemStatus::met ||
         item.technical_status == ItemStatus::not_applicable;
}

bool holds_in_full(const AssessedItem& item) {
  return item.status == ItemStatus::met || item.status == ItemStatus::attested ||
         item.status == ItemStatus::not_applicable;
}

Readiness assess(const Checklist& checklist, const Results& results,
                 const std::vector<Attestation>& attestations,
                 const std::optional<Streak>& streak) {
  Readiness readiness{.phases = checklist.phases, .streak = streak};
  for (const ChecklistItem& item : checklist.items) {
    readiness.items.push_back(assess_item(item, checklist, results, attestations));
  }
  readiness.technical = climb_phases(readiness, Counting::technical);
  readiness.with_attestations = climb_phases(readiness, Counting::with_attestations);
  return readiness;
}

}  // namespace sandproof
