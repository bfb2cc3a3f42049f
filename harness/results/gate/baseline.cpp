#include "harness/results/gate/baseline.h"

#include <algorithm>
#include <map>
#include <set>

#include "harness/results/history/changes.h"

namespace sandproof::gating {
namespace {

/// Nothing for a check that neither changed nor fails.
std::optional<CheckChangeKind> kind_of_change(const CheckResult* before, const CheckResult& after) {
  if (after.verdict == Verdict::fail) {
    if (before == nullptr ||
        (before->verdict != Verdict::pass && before->verdict != Verdict::fail)) {
      return CheckChangeKind::new_failure;
    }
    // What was accepted as a slight failure has not been accepted as a grave one.
    return before->verdict == Verdict::pass || before->info.severity < after.info.severity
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
  for (const CheckResult& check : results.checks) {
    const auto match = unmatched.extract(check.info.id);
    const CheckResult* before = match ? match.mapped() : nullptr;
    const auto kind = kind_of_change(before, check);
    if (kind) {
      comparison.checks.push_back(
          {check.info.id, *kind, before != nullptr ? std::optional(before->verdict) : std::nullopt,
           check.verdict});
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
