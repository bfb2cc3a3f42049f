#include "harness/cli/recap.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "common/units.h"
#include "harness/cli/terminal.h"
#include "reports/readiness.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using CheckGroup = std::vector<const CheckResult*>;

/// Checks that got no answer for one and the same reason are told of once.
std::vector<CheckGroup> grouped_by_cause(const Results& results, Verdict verdict) {
  std::vector<CheckGroup> groups;
  for (const CheckResult& check : results.checks) {
    if (check.verdict != verdict) {
      continue;
    }
    const auto same = std::ranges::find_if(
        groups, [&](const CheckGroup& group) { return group.front()->cause == check.cause; });
    (verdict == Verdict::fail || same == groups.end() ? groups.emplace_back() : *same)
        .push_back(&check);
  }
  std::ranges::stable_sort(groups, {},
                           [](const CheckGroup& group) { return group[0]->info.severity; });
  return groups;
}

std::string describe_group(const CheckGroup& group) {
  const CheckResult& first = *group.front();
  std::vector<std::string> ids;
  for (const CheckResult* check : group) {
    ids.push_back(common::printable_line(check->info.id));
  }
  std::string text =
      fmt::format("\n{} {}", verdict_label(first.verdict), styled(Style::bold, first_few(ids)));
  if (first.verdict == Verdict::fail) {
    text += fmt::format(" ({})\n", common::name_of(first.info.severity));
    text += labelled("expected", first.info.title);
  } else {
    text += "\n";
  }
  text += labelled("cause", first.cause);
  if (!advice(first).empty()) {
    text += labelled("remedy", advice(first));
  }
  if (first.verdict == Verdict::fail || first.verdict == Verdict::error) {
    // Never wrapped, so that it can be copied.
    text += fmt::format("  {}{}\n", styled(Style::faint, "rerun      "),
                        common::printable_line(first.rerun));
  }
  return text;
}

}  // namespace

std::string recap(const Results& results, const std::filesystem::path& out) {
  std::string text;
  // The worst comes last, where it is still on the screen.
  for (const Verdict verdict :
       {Verdict::unsupported, Verdict::inconclusive, Verdict::error, Verdict::fail}) {
    for (const CheckGroup& group : grouped_by_cause(results, verdict)) {
      text += describe_group(group);
    }
  }
  std::vector<std::string> counts;
  for (const std::string& name : common::all_names<Verdict>()) {
    if (const size_t count = count_verdict(results, *common::parse_enum<Verdict>(name));
        count > 0) {
      counts.push_back(fmt::format("{} {}", count, name));
    }
  }
  text += fmt::format(
      "\n{}: {} in {}{}\n", common::printable_line(results.backend.name),
      common::join(counts, ", "), common::format_duration(results.run.duration),
      results.left_out.empty() ? "" : fmt::format("; {} left out", results.left_out.size()));
  for (const std::string& line : readiness_summary(results)) {
    text += line + "\n";
  }
  const GateOutcome outcome = results.gate.outcome;
  text += outcome == GateOutcome::passed   ? styled(Style::good, "Gate passed.")
          : outcome == GateOutcome::failed ? styled(Style::bad, "Gate failed.")
                                           : styled(Style::doubtful, "No answer.");
  return text + fmt::format(" {}\nReport: {}\n", common::printable_line(results.gate.reason),
                            common::printable_line((out / "report.html").native()));
}

}  // namespace sandproof
