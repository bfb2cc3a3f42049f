#include "reports/summary.h"

#include "common/text.h"
#include "reports/gate_wording.h"
#include "reports/markdown.h"
#include "reports/readiness.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using common::concat;
using common::name_of;
using markdown::code;
using markdown::table_row;

/// Each part has its own share of the room, so that a long one cannot push out the next.
std::string summary_part(std::string_view heading, const std::string& lead,
                         const std::vector<std::string>& lines, size_t most_bytes = 7000) {
  constexpr size_t kMostLines = 25;
  std::string body;
  size_t shown = 0;
  for (; shown < lines.size() && shown < kMostLines &&
         body.size() + lines[shown].size() <= most_bytes;
       ++shown) {
    body += lines[shown];
  }
  if (shown < lines.size()) {
    body += concat("\nAnd ", std::to_string(lines.size() - shown), " more in report.html.\n");
  }
  return lines.empty() ? "" : concat("\n### ", heading, "\n\n", lead, body);
}

std::string summary_headline(const Results& results) {
  std::vector<std::string> heads = {"Mode", "Boundary"};
  std::vector<std::string> cells = {std::string(mode_in_words(results.run.mode)),
                                    std::string(boundary_in_words(results.backend.boundary))};
  for (const std::string& name : common::all_names<Verdict>()) {
    heads.push_back(name);
    cells.push_back(std::to_string(count_verdict(results, *common::parse_enum<Verdict>(name))));
  }
  heads.emplace_back("left out");
  cells.push_back(std::to_string(results.left_out.size()));
  std::string text = concat(
      "<!-- sandproof-summary 1 -->\n## sandproof on ", code(run_title(results)), ": ",
      common::lowercase(outcome_heading(results)), "\n\n", markdown::text(results.gate.reason, 600),
      "\n\n", markdown::table_head(heads), table_row(cells));
  if (const std::string_view note = home_advantage(results.backend); !note.empty()) {
    text += concat("\n", note, "\n");
  }
  for (const std::string& line : readiness_summary(results)) {
    text += concat("\n", markdown::text(line, 400), "\n");
  }
  if (results.gate.baseline) {
    text += concat("\nAgainst the baseline: ", baseline_tally(*results.gate.baseline), ".\n");
  }
  return text;
}

std::string summary_findings(const Results& results) {
  constexpr size_t kMostNames = 6;
  constexpr size_t kLongestRerun = 800;
  std::vector<std::string> entries;
  for (const Finding& finding : results.findings) {
    const std::string_view excuse = excuse_for(finding, results.gate);
    std::string entry =
        concat(std::to_string(entries.size() + 1), ". **", markdown::text(finding.title, 200),
               "** (", name_of(finding.severity), excuse.empty() ? "" : ", ", excuse, ")\n");
    const auto line = [&](std::string_view label, const std::string& value) {
      entry += value.empty() ? "" : concat("    - ", label, ": ", value, "\n");
    };
    line("Opened by", markdown::command(finding.option));
    line("Reached", markdown::text(first_few(finding.reached, kMostNames)));
    line(counted(finding.checks.size(), "check"), markdown::text(first_few(finding.checks)));
    line("Fix", markdown::prose(finding.fix, 900));
    // A command that is cut short would rerun less without saying so.
    line("Rerun", finding.rerun.size() > kLongestRerun ? "see report.html"
                                                       : markdown::command(finding.rerun));
    entries.push_back(std::move(entry));
  }
  return summary_part("Findings", "", entries, 20'000);
}

std::string summary_rulings(const Results& results, bool excused) {
  std::vector<std::string> rows;
  if (!excused) {
    for (const GateRuling* objection : objections_beyond_checks(results)) {
      rows.push_back(
          table_row({code(objection->subject), "", "", markdown::text(objection->reason)}));
    }
  }
  for (const Severity severity : kMostSevereFirst) {
    for (const CheckResult& check : results.checks) {
      const GateRuling* ruling =
          check.info.severity == severity ? ruling_on_check(results.gate, check.info.id) : nullptr;
      if (ruling == nullptr || is_excused(ruling->effect) != excused) {
        continue;
      }
      std::string why =
          concat(markdown::text(ruling->reason), " Cause: ", markdown::text(check.cause, 200));
      if (!check.explanation.empty()) {
        why += concat(" (The backend's note: ", markdown::text(check.explanation, 200), ")");
      }
      rows.push_back(table_row({code(check.info.id), std::string(name_of(check.verdict)),
                                std::string(name_of(severity)), why}));
    }
  }
  return summary_part(excused ? "Excused" : "What stands against the gate",
                      markdown::table_head({"What", "Verdict", "Severity", "Why"}), rows);
}

std::string summary_changes(const BaselineComparison& baseline) {
  std::vector<std::string> rows;
  for (const CheckChange& change : baseline.checks) {
    if (change.kind != CheckChangeKind::not_compared &&
        change.kind != CheckChangeKind::still_failing) {
      rows.push_back(table_row(
          {code(change.check), std::string(name_of(change.kind)),
           std::string(verdict_or_absent(change.before)),
           concat(verdict_or_absent(change.after), markdown::text(further_in_words(change)))}));
    }
  }
  std::vector<std::string> setup;
  setup.reserve(baseline.setup.size());
  for (const SetupChange& change : baseline.setup) {
    setup.push_back(table_row({markdown::text(change.name), code(setup_value(change.before)),
                               code(setup_value(change.after))}));
  }
  return summary_part("Verdicts that changed",
                      markdown::table_head({"Check", "Change", "Baseline", "Now"}), rows) +
         summary_part("What changed with them", markdown::table_head({"Part", "Baseline", "Now"}),
                      setup);
}

std::string summary_notices(const Results& results) {
  std::vector<std::string> lines;
  for (const std::string& notice : gate_notices(results.gate)) {
    lines.push_back(concat("- ", markdown::text(notice), "\n"));
  }
  for (const CheckResult& check : results.checks) {
    if (is_flaky(check)) {
      lines.push_back(concat("- ", code(check.info.id), " is ", tries_in_words(check), ".\n"));
    }
  }
  return summary_part("Needs attention", "", lines);
}

}  // namespace

std::string to_summary_text(const Results& results) {
  return concat(summary_headline(results), summary_findings(results),
                summary_rulings(results, false),
                results.gate.baseline ? summary_changes(*results.gate.baseline) : "",
                summary_rulings(results, true), summary_notices(results));
}

}  // namespace sandproof
