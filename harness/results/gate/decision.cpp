#include "harness/results/gate/decision.h"

#include <algorithm>

#include "harness/results/gate/baseline.h"
#include "harness/results/gate/rulings.h"
#include "harness/results/history/streak.h"
#include "reports/gate_wording.h"
#include "reports/readiness.h"
#include "reports/wording.h"

namespace sandproof::gating {
namespace {

using common::concat;

constexpr std::chrono::days kWarnBeforeExpiry{14};

Validity validity_until(calendar::Date today, const std::string& expires) {
  const auto last_day = calendar::parse_date(expires);
  if (!last_day || *last_day < today) {
    return Validity::expired;
  }
  return *last_day - today <= kWarnBeforeExpiry ? Validity::expiring : Validity::current;
}

/// An expired waiver is harmless only once its check is seen to pass.
Validity waiver_state(const Waiver& waiver, const Results& results, calendar::Date today) {
  const Validity by_date = validity_on(today, waiver);
  const CheckResult* check = find_check(results, waiver.check);
  if (!waiver.reached.empty()) {
    if (std::ranges::any_of(results.checks,
                            [&](const CheckResult& each) { return bears_on(waiver, each); })) {
      return by_date;
    }
    if (waiver.check.empty() ? results.left_out.empty() : check != nullptr) {
      return Validity::unneeded;
    }
  }
  if (check == nullptr) {
    return by_date == Validity::expired && !is_one_of_shards(results.run) ? by_date
                                                                          : Validity::not_run;
  }
  if (check->verdict == Verdict::pass ||
      (check->verdict != waiver.verdict && by_date != Validity::expired)) {
    return Validity::unneeded;
  }
  return by_date;
}

GateRuling ruling_on_expired(const Waiver& waiver) {
  return {GateTopic::waiver, "waiver for " + waiver_subject(waiver), GateEffect::blocks,
          concat("Its last day was ", waiver.expires, ". Mend the check, or have ", waiver.owner,
                 " renew it.")};
}

void rule_and_conclude(Results& results, const Policy& policy) {
  Gate& gate = results.gate;
  gate.rulings = rule_on_requirements(results, policy);
  for (const Waiver& waiver : gate.waivers) {
    if (waiver.state == Validity::expired) {
      gate.rulings.push_back(ruling_on_expired(waiver));
    }
  }
  std::ranges::move(rule_on_checks(results, policy), std::back_inserter(gate.rulings));
  conclude(results);
}

Streak streak_with(const Results& results, std::vector<history::Record> records,
                   calendar::Time now) {
  const history::Record own = history::record_of(results);
  if (std::ranges::count(records, own.id, &history::Record::id) == 0) {
    records.push_back(own);
    history::sort_by_time(records);
  }
  return history::measure_streak(records, now, &own);
}

/// Whether `now` claims less than `before` did, in either view.
bool has_weakened(const Readiness& before, const Readiness& now) {
  return now.technical.phase < before.technical.phase ||
         now.with_attestations.phase < before.with_attestations.phase ||
         std::ranges::any_of(
             before.items,
             [&](const AssessedItem& item) {
               const AssessedItem* same = find_item(now, item.id);
               return same != nullptr && ((holds_in_full(item) && !holds_in_full(*same)) ||
                                          (holds_technically(item) && !holds_technically(*same)));
             });
}

/// What a file says of its own readiness is not believed: it follows from the checks again.
void reassess(Results& results, Checklist checklist) {
  const Readiness stored = results.readiness;
  if (stored.own_phases) {
    checklist.phases = stored.phases;
  }
  std::optional<Streak> streak = stored.streak;
  if (streak && streak->suffices && !history::can_be_in_streak(history::record_of(results))) {
    streak->suffices = false;
    streak->summary += history::kOutsideStreak;
  }
  results.readiness = assess(checklist, results, results.gate.attestations, streak);
  results.readiness.own_phases = stored.own_phases;
  const GateRuling doubt{GateTopic::run, "readiness", GateEffect::no_answer,
                         "The evidence no longer supports the readiness that the gate file was "
                         "applied to; give --gate to apply it again."};
  if (!results.gate.file.empty() && has_weakened(stored, results.readiness)) {
    results.gate.rulings.push_back(doubt);
  }
}

calendar::Time not_before_run(calendar::Time now, const Results& results) {
  return std::max(now, calendar::parse_time(results.run.started).value_or(now));
}

}  // namespace

Validity validity_on(calendar::Date today, const Waiver& waiver) {
  return validity_until(today, waiver.expires);
}

Validity validity_on(calendar::Date today, const Attestation& attestation) {
  // East of Greenwich it may be tomorrow already.
  const auto date = calendar::parse_date(attestation.date);
  return !date || *date > today + std::chrono::days(1) ? Validity::postdated
                                                       : validity_until(today, attestation.expires);
}

void apply_gate(Results& results, Checklist checklist, const Grounds& grounds, calendar::Time now) {
  const Policy& policy = grounds.policy;
  now = not_before_run(now, results);
  const calendar::Date today = calendar::date_of(now);
  Gate& gate = results.gate;
  gate = {.file = policy.file,
          .waivers = policy.waivers,
          .attestations = policy.attestations,
          .baseline = gate.baseline};
  if (!policy.file.empty()) {
    gate.judged = calendar::format_date(today);
    gate.terms = terms_of(policy);
  }
  for (Waiver& waiver : gate.waivers) {
    waiver.state = waiver_state(waiver, results, today);
  }
  for (Attestation& attestation : gate.attestations) {
    attestation.state = validity_on(today, attestation);
  }
  if (grounds.baseline) {
    gate.baseline = compare_with_baseline(results, *grounds.baseline);
  }
  if (!policy.phases.empty()) {
    checklist.phases = policy.phases;
  }
  const auto decide = [&](const std::optional<Streak>& streak) {
    results.readiness = assess(checklist, results, gate.attestations, streak);
    results.readiness.own_phases = !policy.phases.empty();
    rule_and_conclude(results, policy);
  };
  // Whether this run adds to the streak depends on the rest of the decision, so that comes first.
  decide(std::nullopt);
  if (grounds.history) {
    decide(streak_with(results, *grounds.history, now));
  }
}

void uphold_gate(Results& results, const Checklist& checklist, calendar::Time now) {
  Gate& gate = results.gate;
  if (gate.file.empty() && !gate.baseline) {
    gate = {};
  }
  const calendar::Date today = calendar::date_of(not_before_run(now, results));
  for (Waiver& waiver : gate.waivers) {
    if (is_in_force(waiver.state) && validity_on(today, waiver) == Validity::expired) {
      waiver.state = Validity::expired;
      std::erase_if(gate.rulings, [&](const GateRuling& each) {
        const CheckResult* check = find_check(results, each.subject);
        return check != nullptr && bears_on(waiver, *check);
      });
      gate.rulings.push_back(ruling_on_expired(waiver));
    }
  }
  for (Attestation& each : gate.attestations) {
    if (is_in_force(each.state) && validity_on(today, each) == Validity::expired) {
      each.state = Validity::expired;
      gate.rulings.push_back(
          {GateTopic::run, "attestation of " + each.item, GateEffect::no_answer,
           concat("The attestation of ", each.item, " has expired since the gate was applied.")});
    }
  }
  for (GateRuling& ruling : rule_on_checks(results, {})) {
    if (ruling_on_check(gate, ruling.subject) == nullptr) {
      gate.rulings.push_back(std::move(ruling));
    }
  }
  reassess(results, checklist);
  conclude(results);
}

}  // namespace sandproof::gating
