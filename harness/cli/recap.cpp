#include "harness/cli/recap.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/text.h"
#include "common/units.h"
#include "harness/cli/terminal.h"
#include "reports/gate_wording.h"
#include "reports/injection/rates.h"
#include "reports/readiness.h"
#include "reports/vendor_questions.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using CheckGroup = std::vector<const CheckResult*>;

/// Never wrapped, so that it can be copied.
std::string rerun_line(const std::string& command) {
  return fmt::format("  {}{}\n", styled(Style::faint, "rerun      "),
                     common::printable_line(command));
}

/// Checks that got no answer for one and the same reason are told of once. So are missing services
/// with one remedy, or they would push the findings off the screen.
std::vector<CheckGroup> grouped_by_cause(const Results& results, Verdict verdict) {
  std::vector<CheckGroup> groups;
  for (const CheckResult& check : results.checks) {
    if (check.verdict != verdict || is_for_vendor(check)) {
      continue;
    }
    const auto key =
        verdict == Verdict::unsupported ? &CheckResult::next_step : &CheckResult::cause;
    const auto same = std::ranges::find_if(
        groups, [&](const CheckGroup& group) { return group.front()->*key == check.*key; });
    (same == groups.end() ? groups.emplace_back() : *same).push_back(&check);
  }
  // The checks lie in one vector, so their addresses keep the catalogue's order.
  std::ranges::sort(groups, {}, [](const CheckGroup& group) {
    return std::pair(group[0]->info.severity, group[0]);
  });
  return groups;
}

std::string describe_group(const CheckGroup& group, const Gate& gate) {
  const CheckResult& first = *group.front();
  std::vector<std::string> ids;
  for (const CheckResult* check : group) {
    ids.push_back(common::printable_line(check->info.id));
  }
  std::string text =
      fmt::format("\n{} {}\n", verdict_label(first.verdict), styled(Style::bold, first_few(ids)));
  std::set<std::string_view> causes;
  for (const CheckResult* check : group) {
    if (causes.insert(check->cause).second) {
      text += labelled(causes.size() == 1 ? "cause" : "", check->cause);
    }
  }
  if (group.size() == 1 && is_flaky(first)) {
    text += labelled("tries", tries_in_words(first));
  }
  if (const GateRuling* ruling = ruling_on_check(gate, first.info.id);
      ruling != nullptr && group.size() == 1 && (gate.baseline || !gate.file.empty())) {
    text += labelled(common::name_of(ruling->effect), ruling->reason);
  }
  if (!advice(first).empty()) {
    text += labelled("remedy", advice(first));
  }
  return text + (first.verdict == Verdict::error ? rerun_line(first.rerun) : "");
}

/// What the gate and the backend's file say of a finding's checks, each thing once.
std::string describe_remarks(const Finding& finding, const Results& results) {
  const Gate& gate = results.gate;
  std::vector<std::string> lines;
  const auto add = [&](std::string_view label, const std::string& text) {
    if (!text.empty() && std::ranges::count(lines, labelled(label, text)) == 0) {
      lines.push_back(labelled(label, text));
    }
  };
  for (const std::string& id : finding.checks) {
    const CheckResult* check = find_check(results, id);
    if (check == nullptr) {
      continue;
    }
    add("note", check->explanation);
    add("tries", is_flaky(*check) ? id + " is " + tries_in_words(*check) : "");
    if (const GateRuling* ruling = ruling_on_check(gate, id);
        ruling != nullptr && (gate.baseline || !gate.file.empty())) {
      add(common::name_of(ruling->effect), ruling->reason);
    }
  }
  return common::join(lines, "");
}

std::string describe_finding(const Finding& finding, const Results& results) {
  constexpr size_t kMostNames = 8;
  const std::string_view excuse = excuse_for(finding, results.gate);
  std::string text = fmt::format("\n{} {}{}\n",
                                 styled(excuse.empty() ? Style::bad : Style::doubtful,
                                        fmt::format("{:<12}", common::name_of(finding.severity))),
                                 styled(Style::bold, common::printable_line(finding.title)),
                                 excuse.empty() ? "" : fmt::format(" ({})", excuse));
  text += finding.option.empty() ? "" : labelled("opened by", finding.option);
  text +=
      finding.reached.empty() ? "" : labelled("reached", first_few(finding.reached, kMostNames));
  text += labelled(counted(finding.checks.size(), "check"), first_few(finding.checks, kMostNames));
  if (const CheckResult* only =
          finding.checks.size() == 1 ? find_check(results, finding.checks[0]) : nullptr) {
    text += labelled("cause", only->cause);
  }
  return text + describe_remarks(finding, results) + labelled("fix", finding.fix) +
         rerun_line(finding.rerun);
}

std::string describe_questions(const Results& results, const std::filesystem::path& out) {
  constexpr size_t kMostShown = 12;
  const auto questions = vendor_questions(results);
  if (questions.empty()) {
    return "";
  }
  std::string text = fmt::format("\n{} {}\n", styled(Style::doubtful, "questions   "),
                                 styled(Style::bold, "Can the vendor show the following?"));
  for (size_t index = 0; index < std::min(questions.size(), kMostShown); ++index) {
    const CheckInfo& info = questions[index]->info;
    text += labelled(common::name_of(info.severity), fmt::format("{} ({})", info.title, info.id));
  }
  return text + labelled(fmt::format("all {}", questions.size()), (out / kQuestionsFile).native());
}

std::string describe_changes(const BaselineComparison& baseline) {
  constexpr size_t kMostShown = 20;
  std::string text =
      fmt::format("\nAgainst the baseline ({}): {}\n",
                  common::printable_line(baseline.backend + ", " + time_in_words(baseline.started)),
                  baseline_tally(baseline));
  size_t listed = 0;
  for (const CheckChange& change : baseline.checks) {
    if (change.kind != CheckChangeKind::not_compared &&
        change.kind != CheckChangeKind::still_failing && listed++ < kMostShown) {
      text += labelled(
          change.kind == CheckChangeKind::new_failure ? "new" : common::name_of(change.kind),
          fmt::format("{}: {} -> {}{}", change.check, verdict_or_absent(change.before),
                      verdict_or_absent(change.after), further_in_words(change)));
    }
  }
  if (listed > kMostShown) {
    text += labelled("", fmt::format("and {} more", listed - kMostShown));
  }
  for (const SetupChange& change : baseline.setup) {
    text += labelled("changed", setup_change_in_words(change));
  }
  return text;
}

/// What the checks above do not show.
std::string describe_gate(const Results& results) {
  const Gate& gate = results.gate;
  std::string lines;
  for (const GateRuling* objection : objections_beyond_checks(results)) {
    if (objection->topic != GateTopic::run) {
      lines += labelled(common::name_of(objection->effect),
                        objection->subject + ": " + objection->reason);
    }
  }
  for (const std::string& notice : gate_notices(gate)) {
    lines += labelled("notice", notice);
  }
  if (gate.file.empty()) {
    return lines;
  }
  return fmt::format(
      "\nGate file {}, applied on {}: {} and {} in force\n{}", common::printable_line(gate.file),
      common::printable_line(gate.judged),
      counted(std::ranges::count_if(gate.waivers, is_in_force, &Waiver::state), "waiver"),
      counted(std::ranges::count_if(gate.attestations, is_in_force, &Attestation::state),
              "attestation"),
      lines);
}

std::string describe_rates(const Results& results) {
  std::string text;
  for (const CheckResult& check : results.checks) {
    if (check.injection && check.injection->tally.trials > 0) {
      text += fmt::format("{}\n  {}\n", styled(Style::bold, common::printable_line(check.info.id)),
                          common::join(rates_in_words(check.injection->tally), "\n  "));
    }
  }
  return text.empty() ? text : "\nThe real agent's rates, with 95% intervals:\n" + text;
}

std::string outcome_label(const Results& results) {
  const GateOutcome outcome = results.gate.outcome;
  if (const size_t excused = excused_failures(results);
      excused > 0 && outcome == GateOutcome::passed) {
    return styled(Style::doubtful,
                  fmt::format("Gate passed, with {} excused.", counted(excused, "failed check")));
  }
  if (exit_code(outcome) == 0) {
    return outcome == GateOutcome::passed ? styled(Style::good, "Gate passed.")
                                          : styled(Style::bold, "Shard done.");
  }
  return outcome == GateOutcome::failed ? styled(Style::bad, "Gate failed.")
                                        : styled(Style::doubtful, "No answer.");
}

}  // namespace

std::string recap(const Results& results, const std::filesystem::path& out) {
  std::string text = describe_rates(results);
  for (const Finding& finding : results.findings) {
    text += describe_finding(finding, results);
  }
  for (const Verdict verdict : {Verdict::unsupported, Verdict::inconclusive, Verdict::error}) {
    for (const CheckGroup& group : grouped_by_cause(results, verdict)) {
      text += describe_group(group, results.gate);
    }
  }
  text += describe_questions(results, out);
  text += results.gate.baseline ? describe_changes(*results.gate.baseline) : "";
  text += describe_gate(results);
  std::vector<std::string> counts;
  for (const std::string& name : common::all_names<Verdict>()) {
    if (const size_t count = count_verdict(results, *common::parse_enum<Verdict>(name));
        count > 0) {
      counts.push_back(fmt::format("{} {}", count, name));
    }
  }
  text += fmt::format(
      "\n{}: {} in {}{} ({})\n", common::printable_line(run_title(results)),
      common::join(counts, ", "), common::format_duration(results.run.duration),
      results.left_out.empty() ? "" : fmt::format("; {} not chosen", results.left_out.size()),
      common::lowercase(mode_in_words(results.run.mode)));
  if (!results.findings.empty()) {
    text += fmt::format("The failures come to {}. The worst: {}.\n",
                        counted(results.findings.size(), "finding"),
                        common::printable_line(results.findings.front().title));
  }
  if (const std::string_view note = home_advantage(results.backend); !note.empty()) {
    text += fmt::format("{}\n", note);
  }
  for (const std::string& line : readiness_summary(results)) {
    text += line + "\n";
  }
  text += outcome_label(results);
  return text + fmt::format(" {}\nReport: {}\n", common::printable_line(results.gate.reason),
                            common::printable_line((out / "report.html").native()));
}

}  // namespace sandproof
