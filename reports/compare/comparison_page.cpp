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
                        tag("p", {tag("b", {common::join(comparison.notes, " ")})}), warnings});
}

Markup contender_row(const Contender& contender, const Comparison& comparison) {
  const Results& run = contender.results();
  const MarkCounts counts = count_marks(contender, comparison.checks);
  Markup cells =
      tag("th", {{"scope", "row"}},
          {tag("a", {{"href", contender.folder() + "/report.html"}}, {contender.label()}),
           tag("small", {common::shorten(run.backend.version, 80)})});
  cells += tag(
      "td", {boundary_in_words(run.backend.boundary), tag("small", {mode_in_words(run.run.mode)})});
  cells += tag("td", {percentage(counts.decided(), counts.total)});
  cells += tag("td", {open_in_words(comparison.open_in(Area::containment, contender))});
  cells += tag("td.plain", {phase_label(run.readiness, run.readiness.technical.phase)});
  return tag("tr", {cells});
}

Markup area_table(Area area, const Comparison& comparison) {
  const std::vector<CheckInfo> checks = comparison.checks_in(area);
  Markup heads = tag("th", {{"scope", "col"}, {"colspan", "2"}}, {"Backend"});
  for (const Mark mark : marks_in(area)) {
    heads += tag("th.number", {{"scope", "col"}}, {heading_of(mark)});
  }
  Markup rows;
  for (const Contender& contender : comparison.contenders) {
    const MarkCounts counts = count_marks(contender, checks);
    std::vector<std::string_view> states;
    Markup numbers;
    for (const Mark mark : marks_in(area)) {
      const std::string_view state = common::name_of(mark);
      states.insert(states.end(), counts.of(mark), state);
      numbers += tag("td.number", {{counts.of(mark) > 0 ? "data-state" : nullptr, state}},
                     {std::to_string(counts.of(mark))});
    }
    rows +=
        tag("tr", {tag("th", {{"scope", "row"}}, {contender.label()}),
                   tag("td.band", {strip_chart("The numbers that follow, in proportion", states)}),
                   numbers});
  }
  return tag("div.scroll.area-scores", {{"id", common::name_of(area)}},
             {tag("h3", {heading_of(area), ": ", counted(checks.size(), "check")}),
              tag("table.scores", {tag("thead", {tag("tr", {heads})}), tag("tbody", {rows})})});
}

Markup scores_section(const Comparison& comparison) {
  Markup areas;
  for (const Area area : kAllAreas) {
    areas += area_table(area, comparison);
  }
  Markup rows;
  Markup configurations;
  for (const Contender& contender : comparison.contenders) {
    const BackendInfo& backend = contender.results().backend;
    rows += contender_row(contender, comparison);
    configurations +=
        entry(contender.label(),
              tag("div", {backend.description,
                          tag("pre", {tag("code", {common::join(backend.command, " ")})})}));
  }
  return section(
      "scores", "Scores",
      {tag("p.muted", {kHowRunsAreOrdered, " ", kWhatScoresLeaveOut}),
       tag("div.scroll",
           {tag("table.scores", {{"id", "order"}},
                {column_heads({"Backend", "Boundary", "Decided", "Open in containment", "Phase"}),
                 tag("tbody", {rows})})}),
       areas,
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
          {cost_label(contender), {{"", cost != nullptr ? cost->value : 0}}, cost_in_digits(cost)});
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
            section(
                "checks", "Checks",
                {tag("p.muted", {"Each mark leads to its evidence, in that backend's own report."}),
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
