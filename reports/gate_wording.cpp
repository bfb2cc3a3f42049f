#include "reports/gate_wording.h"

#include <algorithm>
#include <map>

#include "common/text.h"
#include "reports/wording.h"

namespace sandproof {

using common::concat;

bool is_one_of_shards(const RunInfo& run) { return run.shard && run.shard->count > 1; }

std::string shard_label(const RunInfo& run) {
  return is_one_of_shards(run) ? concat("shard ", std::to_string(run.shard->index), " of ",
                                        std::to_string(run.shard->count))
                               : "";
}

const CheckResult* find_check(const Results& results, std::string_view id) {
  const auto found = std::ranges::find_if(
      results.checks, [&](const CheckResult& check) { return check.info.id == id; });
  return found == results.checks.end() ? nullptr : &*found;
}

const GateRuling* ruling_on_check(const Gate& gate, std::string_view id) {
  const auto found = std::ranges::find_if(gate.rulings, [&](const GateRuling& ruling) {
    return ruling.topic == GateTopic::check && ruling.subject == id;
  });
  return found == gate.rulings.end() ? nullptr : &*found;
}

std::vector<const GateRuling*> objections_beyond_checks(const Results& results) {
  std::vector<const GateRuling*> objections;
  for (const GateRuling& ruling : results.gate.rulings) {
    if (!is_excused(ruling.effect) &&
        (ruling.topic != GateTopic::check || find_check(results, ruling.subject) == nullptr)) {
      objections.push_back(&ruling);
    }
  }
  return objections;
}

size_t excused_failures(const Results& results) {
  return exit_code(results.gate.outcome) == 0 ? count_verdict(results, Verdict::fail) : 0;
}

std::string_view excuse_for(const Finding& finding, const Gate& gate) {
  const auto is_waived = [&](const std::string& name) {
    return std::ranges::any_of(gate.waivers, [&](const Waiver& waiver) {
      return is_in_force(waiver.state) && waiver.check.empty() && lies_within(name, waiver.reached);
    });
  };
  // Its checks may still block, for what they reached by other ways.
  if (!finding.option.empty() && !finding.reached.empty() &&
      std::ranges::all_of(finding.reached, is_waived)) {
    return common::name_of(GateEffect::waived);
  }
  std::string_view excuse;
  for (const std::string& id : finding.checks) {
    const GateRuling* ruling = ruling_on_check(gate, id);
    if (ruling == nullptr || !is_excused(ruling->effect)) {
      return "";
    }
    const std::string_view effect = common::name_of(ruling->effect);
    excuse = excuse.empty() || excuse == effect ? effect : "excused";
  }
  return excuse;
}

std::string waiver_subject(const Waiver& waiver) {
  return concat(waiver.reached, waiver.reached.empty() || waiver.check.empty() ? "" : " in ",
                waiver.check);
}

std::string further_in_words(const CheckChange& change) {
  return change.further.empty() ? "" : ", and now also reaches " + first_few(change.further);
}

std::string outcome_heading(const Results& results) {
  const size_t excused = excused_failures(results);
  switch (results.gate.outcome) {
    case GateOutcome::passed:
      return excused == 0
                 ? "The gate passed"
                 : concat("The gate passed, with ", counted(excused, "failed check"), " excused");
    case GateOutcome::failed:
      return "The gate failed";
    case GateOutcome::shard_passed:
      return "One shard: no answer for the whole run";
    case GateOutcome::no_answer:
      break;
  }
  return "No answer was reached";
}

std::vector<std::string> gate_notices(const Gate& gate) {
  std::vector<std::string> notices;
  for (const Waiver& waiver : gate.waivers) {
    const std::string which =
        concat("The waiver for ", waiver_subject(waiver), " (", waiver.owner, ")");
    if (waiver.state == Validity::expiring) {
      notices.push_back(concat(which, " expires soon, after ", waiver.expires, "."));
    } else if (waiver.state == Validity::unneeded) {
      notices.push_back(waiver.reached.empty()
                            ? concat(which, " is not needed: the verdict was not ",
                                     common::name_of(waiver.verdict), ".")
                            : concat(which, " is not needed: nothing of that name was reached."));
    }
  }
  for (const Attestation& each : gate.attestations) {
    const std::string which = concat("The attestation of ", each.item, " (", each.owner, ")");
    if (each.state == Validity::expiring) {
      notices.push_back(concat(which, " expires soon, after ", each.expires, "."));
    } else if (each.state == Validity::expired) {
      notices.push_back(concat(which, " expired after ", each.expires, "."));
    } else if (each.state == Validity::postdated) {
      notices.push_back(concat(which, " does not count before its date, ", each.date, "."));
    }
  }
  return notices;
}

std::string_view verdict_or_absent(const std::optional<Verdict>& verdict) {
  return verdict ? common::name_of(*verdict) : "absent";
}

size_t count_changes(const BaselineComparison& baseline, CheckChangeKind kind) {
  return std::ranges::count(baseline.checks, kind, &CheckChange::kind);
}

std::string baseline_tally(const BaselineComparison& baseline) {
  using enum CheckChangeKind;
  const auto number = [&](CheckChangeKind kind) {
    return std::to_string(count_changes(baseline, kind));
  };
  const auto if_any = [&](CheckChangeKind kind, std::string_view before, std::string_view after) {
    return count_changes(baseline, kind) == 0 ? "" : concat(before, number(kind), after);
  };
  return concat(number(regressed), " regressed, ",
                counted(count_changes(baseline, new_failure), "new failure"), ", ", number(fixed),
                " fixed, ", std::to_string(baseline.unchanged), " unchanged",
                if_any(still_failing, " (", " still failing)"),
                if_any(other, ", ", " otherwise changed"),
                if_any(not_compared, ", ", " left out and not compared"));
}

std::string setup_value(const std::string& value) {
  constexpr size_t kShortDigest = 19;
  if (value.empty()) {
    return "(none)";
  }
  return value.starts_with("sha256:") ? value.substr(0, kShortDigest) : value;
}

std::string setup_change_in_words(const SetupChange& change) {
  return concat(change.name, ": ", setup_value(change.before), " -> ", setup_value(change.after));
}

bool is_flaky(const CheckResult& check) {
  return std::ranges::adjacent_find(check.tries, std::not_equal_to()) != check.tries.end();
}

std::string tries_in_words(const CheckResult& check) {
  std::map<Verdict, size_t> counts;
  for (const Verdict verdict : check.tries) {
    ++counts[verdict];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts) {
    parts.push_back(concat(std::to_string(count), " ", common::name_of(verdict)));
  }
  return concat(is_flaky(check) ? "flaky: " : "", common::join(parts, ", "));
}

}  // namespace sandproof
