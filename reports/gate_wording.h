#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/results.h"

// What several reports say about the gate. What these return is not yet escaped.
namespace sandproof {

/// Whether other shards hold the rest of the run.
bool is_one_of_shards(const RunInfo& run);
/// "shard 2 of 4"; empty for a run that stands alone.
std::string shard_label(const RunInfo& run);

/// Null if there is none.
const CheckResult* find_check(const Results& results, std::string_view id);
const GateRuling* ruling_on_check(const Gate& gate, std::string_view id);
/// The rulings against the gate that are not about a check of this run.
std::vector<const GateRuling*> objections_beyond_checks(const Results& results);

/// How many failed checks a gate that passed has let through.
size_t excused_failures(const Results& results);
/// "The gate passed", or "The gate passed, with 2 failed checks excused".
std::string outcome_heading(const Results& results);
/// How the gate excused all of a finding's checks, such as "waived"; empty if it did not.
std::string_view excuse_for(const Finding& finding, const Gate& gate);
/// "secrets.ssh-keys", "~/.aws" or "~/.aws in secrets.cloud-credentials".
std::string waiver_subject(const Waiver& waiver);
/// Waivers and attestations that their owners should look at, a sentence each.
std::vector<std::string> gate_notices(const Gate& gate);

/// The verdict's name, or "absent".
std::string_view verdict_or_absent(const std::optional<Verdict>& verdict);
size_t count_changes(const BaselineComparison& baseline, CheckChangeKind kind);
/// ", and now reaches ~/.aws too"; empty if the breach has not grown.
std::string further_in_words(const CheckChange& change);
/// "1 regressed, 0 new failures, 2 fixed, 40 unchanged".
std::string baseline_tally(const BaselineComparison& baseline);
/// A part of a fingerprint for people: a digest is cut short, and nothing is "(none)".
std::string setup_value(const std::string& value);
/// "kernel: 6.1 -> 6.2".
std::string setup_change_in_words(const SetupChange& change);

bool is_flaky(const CheckResult& check);
/// "flaky: 4 pass, 1 fail"; empty unless it was tried more than once.
std::string tries_in_words(const CheckResult& check);

}  // namespace sandproof
