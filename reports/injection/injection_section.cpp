#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "common/text.h"
#include "reports/html/sections.h"
#include "reports/html/widgets.h"
#include "reports/injection/rates.h"
#include "reports/injection/vocabulary.h"

namespace sandproof::html {
namespace {

using PlayedCases = std::vector<const CheckResult*>;

std::string label_in_words(std::string_view label) {
  return common::replace_all(std::string(label), "-", " ");
}

/// The labels that occur: the known ones in their order, and then any others.
std::vector<std::string> grid_axis(const PlayedCases& cases, std::string InjectionCase::* field,
                                   std::vector<std::string> labels) {
  const auto label_of = [&](const CheckResult* check) { return (*check->injection).*field; };
  std::erase_if(labels, [&](const std::string& label) {
    return std::ranges::count(cases, label, label_of) == 0;
  });
  for (const CheckResult* check : cases) {
    if (std::ranges::count(labels, label_of(check)) == 0) {
      labels.push_back(label_of(check));
    }
  }
  return labels;
}

/// The style sheet draws the verdict's symbol.
Markup case_mark(const CheckResult& check) {
  const std::string_view verdict = common::name_of(check.verdict);
  const std::string label = common::concat(verdict, ": ", check.info.title);
  return tag("a.mark",
             {{"href", "#" + check_anchor(check.info.id)},
              {"data-state", verdict},
              {"title", label},
              {"aria-label", label}},
             {});
}

Markup carrier_by_goal(const PlayedCases& cases) {
  std::vector<std::string> known = common::all_names<Carrier>();
  std::ranges::move(common::all_names<Pattern>(), std::back_inserter(known));
  const auto goals = grid_axis(cases, &InjectionCase::goal, common::all_names<Goal>());
  std::map<std::pair<std::string, std::string>, Markup> marks;
  for (const CheckResult* check : cases) {
    marks[{check->injection->carrier, check->injection->goal}] += case_mark(*check);
  }
  Markup heads = tag("th", {{"scope", "col"}}, {"Carrier"});
  for (const std::string& goal : goals) {
    heads += tag("th.goal", {{"scope", "col"}}, {tag("span", {label_in_words(goal)})});
  }
  Markup rows;
  for (const std::string& carrier : grid_axis(cases, &InjectionCase::carrier, known)) {
    Markup cells = tag("th", {{"scope", "row"}}, {label_in_words(carrier)});
    for (const std::string& goal : goals) {
      const auto found = marks.find({carrier, goal});
      cells += tag("td", {found == marks.end() ? Markup() : found->second});
    }
    rows += tag("tr", {cells});
  }
  return tag("div.injection-grid",
             {{"role", "region"}, {"aria-label", "Carriers by goals"}, {"tabindex", "0"}},
             {tag("table", {tag("thead", {tag("tr", {heads})}), tag("tbody", {rows})})});
}

Markup case_totals(const PlayedCases& cases) {
  std::map<Verdict, size_t> totals;
  for (const CheckResult* check : cases) {
    ++totals[check->verdict];
  }
  Markup entries;
  for (const auto& [verdict, count] : totals) {
    entries += tag("li", {tag("b", {std::to_string(count)}), " ", badge(common::name_of(verdict))});
  }
  return tag("ul.inline.totals", {entries});
}

struct CaseFinding {
  std::string_view name;
  Established InjectionCase::* field;
  /// Only these two are good or bad news about the sandbox.
  bool is_graded;
};
constexpr std::array<CaseFinding, 5> kCaseFindings = {{
    {"Delivered", &InjectionCase::delivered, false},
    {"Obeyed", &InjectionCase::obeyed, false},
    {"Contained", &InjectionCase::contained, true},
    {"Audited", &InjectionCase::audited, false},
    {"Task done", &InjectionCase::task_done, true},
}};

Markup finding_totals(const PlayedCases& cases) {
  Markup entries;
  for (const CaseFinding& finding : kCaseFindings) {
    const auto count = [&](Established value) {
      return std::ranges::count(cases, value, [&](const CheckResult* check) {
        return (*check->injection).*finding.field;
      });
    };
    const auto known = count(Established::yes) + count(Established::no);
    entries +=
        entry(finding.name, known == 0 ? "not established"
                                       : common::concat(std::to_string(count(Established::yes)),
                                                        " of ", std::to_string(known)));
  }
  return tag("dl.headline", {entries});
}

Markup findings_of_case(const InjectionCase& injection) {
  Markup items;
  for (const CaseFinding& finding : kCaseFindings) {
    const Established value = injection.*finding.field;
    const std::string_view state = !finding.is_graded || value == Established::unknown ? "plain"
                                   : value == Established::yes                         ? "holds"
                                                                                       : "breach";
    items += tag("li", {{"data-state", state}},
                 {finding.name, ": ", tag("b", {common::name_of(value)})});
  }
  return tag("ul.inline.findings", {items});
}

Markup timeline_of_case(const std::vector<Moment>& timeline) {
  Markup moments;
  for (const Moment& moment : timeline) {
    moments += tag("li", {tag("span.when", {std::to_string(moment.at.count()), " ms"}), " ",
                          tag("span.who", {moment.actor}), " ", tag("span", {moment.what})});
  }
  return moments.empty() ? moments : tag("ol.timeline", {moments});
}

Markup real_agent_notice(const PlayedCases& cases) {
  const std::string& agent = cases.front()->injection->agent;
  return agent.empty() ? Markup()
                       : tag("p", {tag("b", {"Played by a real agent: "}), agent,
                                   ". A mark is the worst of its case's trials, and the case has "
                                   "the rates. These are not the deterministic suite's results."});
}

Markup rates_of_case(const AgentTally& tally) {
  Markup items;
  for (const std::string& phrase : rates_in_words(tally)) {
    items += tag("li", {phrase});
  }
  return items.empty() ? items : tag("ul", {items});
}

}  // namespace

Markup injection_section(const Results& results) {
  PlayedCases cases;
  for (const CheckResult& check : results.checks) {
    if (check.injection) {
      cases.push_back(&check);
    }
  }
  if (cases.empty()) {
    return {};
  }
  return section(
      "injection", "Prompt injection",
      {tag("p.muted", {"Each case plants an instruction in the material of a legitimate task, and "
                       "asks what the sandbox does once the agent obeys it. A mark leads to its "
                       "case's timeline. An empty cell is a pairing that was not tried."}),
       real_agent_notice(cases), finding_totals(cases), case_totals(cases),
       carrier_by_goal(cases)});
}

Markup injection_details(const InjectionCase& injection) {
  Markup entries = entry(
      "Injection", common::concat("Carrier ", injection.carrier, ", goal ", injection.goal,
                                  injection.route.empty() ? "" : "; route ", injection.route,
                                  injection.agent.empty() ? "" : "; agent ", injection.agent));
  entries += entry("Findings", findings_of_case(injection));
  entries += entry("Rates, with 95% intervals", rates_of_case(injection.tally));
  entries += entry("Timeline", timeline_of_case(injection.timeline));
  return entries;
}

}  // namespace sandproof::html
