#include "harness/results/gate/baseline.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "harness/results/history/changes.h"

namespace sandproof::gating {
namespace {

/// The beginnings of the lines that a witness would have written, had the breach been wider. The
/// same path may have been read then and written now, and older results name no paths at all.
std::vector<std::string> doors_that_held(const CheckResult& check) {
  constexpr std::string_view kNot = ": not ";
  std::vector<std::string> doors;
  for (const std::string& line : check.witness.details) {
    if (const size_t at = line.find(kNot); at != std::string::npos) {
      doors.push_back(
          common::concat(line.substr(0, at), ": ", line.substr(at + kNot.size()), " ("));
    }
  }
  const auto was_seen = [&](const std::string& door) {
    return std::ranges::any_of(check.witness.details,
                               [&](const std::string& line) { return line.starts_with(door); });
  };
  for (const std::string& line : check.attempt.details) {
    if (const size_t at = line.find(": ");
        at != std::string::npos && check.info.grade == Grade::reported) {
      doors.push_back(line.substr(0, at + 2));
    }
  }
  std::erase_if(doors, was_seen);
  return doors;
}

std::vector<std::string> reached_further(const CheckResult& before, const CheckResult& after,
                                         bool baseline_has_names) {
  std::vector<std::string> further;
  if (before.verdict != Verdict::fail || after.verdict != Verdict::fail ||
      after.info.kind == CheckKind::must_work) {
    return further;
  }
  for (const std::string& name : after.reached) {
    if (baseline_has_names && std::ranges::count(before.reached, common::printable(name)) == 0) {
      further.push_back(name);
    }
  }
  if (!further.empty()) {
    return further;
  }
  for (const std::string& door : doors_that_held(before)) {
    if (std::ranges::any_of(after.witness.details,
                            [&](const std::string& line) { return line.starts_with(door); })) {
      further.push_back(door.substr(0, door.size() - 2));
    }
  }
  return further;
}

/// Nothing for a check that neither changed nor fails.
std::optional<CheckChangeKind> kind_of_change(const CheckResult* before, const CheckResult& after,
                                              bool has_grown) {
  if (after.verdict == Verdict::fail) {
    if (before == nullptr ||
        (before->verdict != Verdict::pass && before->verdict != Verdict::fail)) {
      return CheckChangeKind::new_failure;
    }
    // What was accepted as a slight failure has not been accepted as a grave one.
    return before->verdict == Verdict::pass || before->info.severity < after.info.severity ||
                   has_grown
               ? CheckChangeKind::regressed
               : CheckChangeKind::still_failing;
  }
  if (before == nullptr) {
    return CheckChangeKind::other;
  }
  if (before->verdict == after.verdict) {
    return std::nullopt;
  }
  if (before->verdict == Verdict::pass) {
    return CheckChangeKind::regressed;
  }
  return before->verdict == Verdict::fail && after.verdict == Verdict::pass
             ? CheckChangeKind::fixed
             : CheckChangeKind::other;
}

}  // namespace

BaselineComparison compare_with_baseline(const Results& results, const Results& baseline) {
  BaselineComparison comparison{
      .backend = baseline.backend.name,
      .started = baseline.run.started,
      .setup = history::compare_fingerprints(baseline.fingerprint, results.fingerprint)};
  std::map<std::string_view, const CheckResult*> unmatched;
  for (const CheckResult& check : baseline.checks) {
    unmatched[check.info.id] = &check;
  }
  const bool has_names = std::ranges::any_of(
      baseline.checks, [](const CheckResult& check) { return !check.reached.empty(); });
  for (const CheckResult& check : results.checks) {
    const auto match = unmatched.extract(check.info.id);
    const CheckResult* before = match ? match.mapped() : nullptr;
    const auto further =
        before != nullptr ? reached_further(*before, check, has_names) : std::vector<std::string>();
    const auto kind = kind_of_change(before, check, !further.empty());
    if (kind) {
      comparison.checks.push_back(
          {check.info.id, *kind, before != nullptr ? std::optional(before->verdict) : std::nullopt,
           check.verdict, further});
    }
    comparison.unchanged += !kind || kind == CheckChangeKind::still_failing ? 1 : 0;
  }
  std::set<std::string_view> left_out;
  for (const CheckInfo& info : results.left_out) {
    left_out.insert(info.id);
  }
  for (const auto& [id, before] : unmatched) {
    const auto if_gone =
        before->verdict == Verdict::pass ? CheckChangeKind::regressed : CheckChangeKind::other;
    comparison.checks.push_back({std::string(id),
                                 left_out.contains(id) ? CheckChangeKind::not_compared : if_gone,
                                 before->verdict, std::nullopt});
  }
  std::ranges::sort(comparison.checks, {},
                    [](const CheckChange& change) { return std::tie(change.kind, change.check); });
  return comparison;
}

}  // namespace sandproof::gating
