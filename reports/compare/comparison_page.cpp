#include <algorithm>

#include "common/text.h"
#include "reports/compare/costs.h"
#include "reports/compare/sections.h"
#include "reports/compare/style.h"
#include "reports/compare/writers.h"
#include "reports/html/charts.h"
#include "reports/html/shell.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof {
namespace html {
namespace {

Markup comparison_masthead(const Comparison& comparison) {
  Markup links;
  for (const auto& [target, label] : {std::pair{"#scores", "Scores"},
                                      {"#costs", "Costs"},
                                      {"#questions", "Questions"},
                                      {"#items", "Checklist"},
                                      {"#checks", "Checks"}}) {
    links += tag("a", {{"href", target}}, {label});
  }
  const Markup warnings =
      comparison.warnings.empty()
          ? Markup()
          : tag("div.alert", {{"data-state", "inconclusive"}},
                {tag("h3", {"Compare with care"}), bullets(comparison.warnings)});
  return tag("header", {top_bar("comparison", links),
                        tag("h1", {counted(comparison.contenders.size(), "backend"), ", ",
                                   counted(comparison.checks.size(), "check")}),
                        warnings});
}

Markup score_row(const Contender& contender, const Comparison& comparison) {
  const Results& run = contender.results();
  const FindingCounts counts = count_findings(contender, comparison.checks);
  Markup cells =
      tag("th", {{"scope", "row"}},
          {tag("a", {{"href", contender.folder() + "/report.html"}}, {contender.label()}),
           tag("small", {common::shorten(run.backend.version, 80)})});
  cells += tag(
      "td", {boundary_in_words(run.backend.boundary), tag("small", {mode_in_words(run.run.mode)})});
  std::vector<std::string_view> states;
  Markup numbers;
  for (const Finding finding : kAllFindings) {
    const std::string_view state = common::name_of(finding);
    states.insert(states.end(), counts.of(finding), state);
    numbers += tag("td.number", {{counts.of(finding) > 0 ? "data-state" : nullptr, state}},
                   {std::to_string(counts.of(finding))});
  }
  cells += tag("td.number", {percentage(counts.decided(), counts.total)});
  cells += tag("td.band", {strip_chart("The numbers that follow, in proportion", states)});
  cells += numbers;
  cells += tag("td.plain", {phase_label(run.readiness, run.readiness.technical.phase)});
  return tag("tr", {cells});
}

Markup scores_section(const Comparison& comparison) {
  Markup heads;
  for (const char* name : {"Backend", "Boundary", "Decided", "Findings"}) {
    heads += tag(name[0] == 'D' ? "th.number" : "th", {{"scope", "col"}}, {name});
  }
  for (const Finding finding : kAllFindings) {
    heads += tag("th.number", {{"scope", "col"}}, {heading_of(finding)});
  }
  heads += tag("th", {{"scope", "col"}}, {"Phase"});
  Markup rows;
  Markup configurations;
  for (const Contender& contender : comparison.contenders) {
    const BackendInfo& backend = contender.results().backend;
    rows += score_row(contender, comparison);
    configurations +=
        entry(contender.label(),
              tag("div", {backend.description,
                          tag("pre", {tag("code", {common::join(backend.command, " ")})})}));
  }
  return section(
      "scores", "Scores",
      {tag("p.muted", {kWhatScoresLeaveOut}),
       tag("div.scroll",
           {tag("table.scores", {tag("thead", {tag("tr", {heads})}), tag("tbody", {rows})})}),
       tag("details.question",
           {tag("summary", {"How each was configured"}), tag("dl.entries", {configurations})})});
}

Markup costs_section(const Comparison& comparison) {
  Markup charts;
  for (const cost::Kind& kind : cost::kAll) {
    std::vector<Stack> bars;
    bool is_measured = false;
    for (const Contender& contender : comparison.contenders) {
      const Measurement* cost = contender.cost(kind.name);
      is_measured = is_measured || cost != nullptr;
      bars.push_back(
          {contender.label(), {{"", cost != nullptr ? cost->value : 0}}, cost_in_digits(cost)});
    }
    charts +=
        is_measured ? bar_chart(common::concat(kind.name, " (", kind.unit, ")"), bars) : Markup();
  }
  const char* method =
      charts.empty() ? "None of these runs measured costs. `sandproof compare --backend` does."
                     : "Less is better. Each is timed from outside, with the same probe; the work "
                       "takes turns with an unconfined run. A dash means that it was not measured.";
  return section("costs", "Costs", {tag("p.muted", {method}), tag("div.costs", {charts})});
}

Markup comparison_body(const Comparison& comparison) {
  const Markup toggle =
      tag("label.toggle", {tag("input", {{"type", "checkbox"}, {"id", "differences"}}, {}),
                           " Show only the rows in which the backends differ"});
  Markup body = comparison_masthead(comparison);
  body += tag(
      "main",
      {scores_section(comparison), costs_section(comparison),
       tag("div",
           {toggle,
            section(
                "questions", "Procurement questions",
                {tag("p.muted",
                     {"Answered from the checks. What they cannot show is marked for the vendor."}),
                 question_matrix(comparison)}),
            section("items", "Checklist",
                    {tag("p.muted", {"On technical evidence alone. Items that only an owner can "
                                     "attest are left out."}),
                     item_matrix(comparison)}),
            section("checks", "Checks",
                    {tag("p.muted",
                         {"Each finding leads to its evidence, in that backend's own report."}),
                     check_matrix(comparison)})})});
  body += tag("footer",
              {"Passing is no proof against a kernel bug, or against a vendor who "
               "special-cases the probe. A boundary's class is as its backend file states it."});
  return body;
}

}  // namespace
}  // namespace html

std::string to_html_text(const Comparison& comparison) {
  return html::page_text({.title = "Sandbox comparison",
                          .body = html::comparison_body(comparison),
                          .style = html::kComparisonStyle});
}

}  // namespace sandproof
