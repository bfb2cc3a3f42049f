#include <algorithm>

#include "common/text.h"
#include "reports/html/charts.h"
#include "reports/html/shell.h"
#include "reports/html/widgets.h"
#include "reports/trend/trend.h"
#include "reports/wording.h"

namespace sandproof {
namespace html {
namespace {

using common::concat;

constexpr std::string_view kTrendStyle = R"(
section > h2 { font-size: 1.5rem; }
section .gate { margin-top: 1rem; }
.chart > .strip { width: calc(100% - 2.6rem); height: 1.4rem; margin-left: 2.6rem; }
.phases .columns svg { height: 3rem; }
td > .strip { min-width: 11rem; }
details { margin-top: 1.2rem; }
)";

const std::vector<std::string_view>& charted_states() {
  static const std::vector<std::string_view> states = {"fail", "excused", "error", "inconclusive",
                                                       "unsupported"};
  return states;
}

Markup moment(const std::string& time) { return tag("time", {time_in_words(time)}); }

std::string period_label(const TrendPeriod& period) {
  return period.runs == 1 ? time_in_words(period.from)
                          : concat(counted(period.runs, "run"), " from ",
                                   time_in_words(period.from), " to ", time_in_words(period.to));
}

Markup trend_charts(const BackendTrend& trend) {
  std::vector<std::string_view> outcomes;
  std::vector<Stack> not_passing;
  std::vector<Stack> phases;
  for (const TrendPeriod& period : trend.periods) {
    outcomes.push_back(outcome_name(period.outcome));
    Stack& column = not_passing.emplace_back(Stack{.label = period_label(period)});
    for (const std::string_view state : charted_states()) {
      if (const auto found = period.states.find(state); found != period.states.end()) {
        column.label += concat("; ", std::to_string(found->second), " ", state);
        column.portions.push_back({std::string(state), static_cast<double>(found->second)});
      }
    }
    const size_t phase = period.phase.value_or(0);
    phases.push_back({concat(period_label(period), ": phase ", std::to_string(phase)),
                      {{"", static_cast<double>(phase)}}});
  }
  const std::string from = time_in_words(trend.periods.front().from);
  const std::string to = time_in_words(trend.periods.back().to);
  const bool has_phase = std::ranges::any_of(
      trend.periods, [](const TrendPeriod& period) { return period.phase > 0U; });
  return tag(
      "div",
      {tag("figure.chart", {tag("figcaption", {"The gate, run by run"}),
                            strip_chart("The gate's outcomes, oldest first", outcomes),
                            chart_legend({"passed", "failed", "no-answer"})}),
       column_chart("Checks that did not pass", not_passing, from, to),
       chart_legend(charted_states()),
       has_phase
           ? tag("div.phases", {column_chart("Phase supported by whole runs, on technical evidence",
                                             phases, from, to)})
           : "",
       trend.runs > trend.periods.size()
           ? tag("p.note", {"A column stands for several runs, and shows the worst of them."})
           : ""});
}

Markup check_tables(const BackendTrend& trend) {
  Markup failed;
  Markup flaky;
  Markup others;
  size_t never_failed = 0;
  for (const CheckTrend& check : trend.checks) {
    const Markup id = tag("span.id", {check.id});
    const Markup latest = badge(check.latest.empty() ? "absent" : check.latest);
    const Markup strip = strip_chart("Its verdicts, oldest first", check.states);
    if (check.failures > 0) {
      failed +=
          table_row({id, latest, strip, moment(check.first_failure), moment(check.last_failure),
                     concat(std::to_string(check.failures), " of ", std::to_string(check.runs))});
    } else {
      ++never_failed;
      others += table_row({id, latest, strip, std::to_string(check.runs)});
    }
    if (check.is_flaky()) {
      flaky += table_row(
          {id, latest, strip, std::to_string(check.split_runs), std::to_string(check.flips)});
    }
  }
  Markup tables = failed.empty() ? tag("p.titled", {"No check has failed."}) : "";
  tables += titled_table(
      "Checks that have failed",
      {"Check", "Latest", "Over time", "First failure", "Last failure", "Runs failed"}, failed);
  tables += titled_table(
      "Flaky checks",
      {"Check", "Latest", "Over time", "Runs whose tries disagreed", "Flips with the same setup"},
      flaky);
  if (never_failed > 0) {
    tables += tag("details", {tag("summary", {counted(never_failed, "check"), " never failed"}),
                              titled_table("Checks that never failed",
                                           {"Check", "Latest", "Over time", "Runs"}, others)});
  }
  return tables;
}

Markup event_table(const BackendTrend& trend) {
  Markup rows;
  for (const TrendEvent& event : trend.events) {
    rows += table_row(
        {moment(event.time), badge(outcome_name(event.outcome)),
         tag("div", {tag("p", {event.reason}), tag("div.muted", {bullets(event.changes)})})});
  }
  Markup table = titled_table("What changed, newest first", {"Run", "Gate", "Changes"}, rows);
  if (trend.older_events > 0) {
    table += tag("p.note", {"Not shown: ", counted(trend.older_events, "older change"), "."});
  }
  return table;
}

Markup backend_trend(const BackendTrend& trend, const std::string& anchor) {
  const std::string_view outcome = outcome_name(trend.latest.outcome);
  return section(
      anchor, trend.backend,
      {tag("dl.headline",
           {entry("Runs", std::to_string(trend.runs)),
            entry("First", moment(trend.periods.front().from)),
            entry("Latest", moment(trend.latest.time)),
            entry("Unreadable records", trend.damaged > 0 ? std::to_string(trend.damaged) : ""),
            entry("History for phase 5", trend.streak.suffices ? "Enough" : "Not enough")}),
       tag("div.gate", {{"data-state", outcome}},
           {tag("h3", {"Latest run: ", common::replace_all(std::string(outcome), "-", " ")}),
            tag("p", {trend.latest.reason}), tag("p.muted", {trend.streak.summary})}),
       trend_charts(trend), check_tables(trend), event_table(trend)});
}

}  // namespace
}  // namespace html

std::string to_trend_text(const std::vector<BackendTrend>& trends, const std::string& now) {
  using html::tag;
  html::Markup links;
  html::Markup sections;
  for (size_t index = 0; index < trends.size(); ++index) {
    const std::string anchor = "backend-" + std::to_string(index + 1);
    links += tag("a", {{"href", "#" + anchor}}, {trends[index].backend});
    sections += html::backend_trend(trends[index], anchor);
  }
  html::Markup body = tag("header", {html::top_bar("trend", links), tag("h1", {"Run history"}),
                                     tag("p.muted", {"As of ", time_in_words(now), "."})});
  body += tag("main", {sections.empty() ? tag("p", {"No run is recorded."}) : sections});
  body += tag("footer", {"Counts cover the runs that the history still holds. Pruning keeps each "
                         "check's first and last failure."});
  return html::page_text(
      {.title = "Sandbox run history", .body = body, .style = html::kTrendStyle});
}

}  // namespace sandproof
