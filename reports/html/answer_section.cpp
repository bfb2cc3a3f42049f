#include "common/text.h"
#include "reports/gate_wording.h"
#include "reports/html/sections.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof::html {
namespace {

using common::concat;

/// A gate can pass with evidence missing, so the two are shown together.
Markup missing_evidence(const Results& results) {
  Markup links;
  const auto note = [&](size_t count, std::string_view state, std::string_view words) {
    if (count > 0) {
      links += links.empty() ? "No evidence either way: " : ", ";
      links += filter_link("verdict", state, concat(std::to_string(count), " ", words));
    }
  };
  note(count_verdict(results, Verdict::error), "error", "ended in an error");
  note(count_verdict(results, Verdict::inconclusive), "inconclusive", "inconclusive");
  note(count_verdict(results, Verdict::unsupported), "unsupported", "unsupported");
  note(results.left_out.size(), kLeftOut, "left out");
  return links.empty() ? links : tag("p.muted", {links, "."});
}

Markup gate_banner(const Results& results) {
  const Gate& gate = results.gate;
  return tag(
      "div.gate",
      {{"id", "gate"},
       {"data-state", excused_failures(results) > 0 ? "tolerated" : outcome_name(gate.outcome)}},
      {tag("h3", {outcome_heading(results)}), tag("p", {gate.reason}), bullets(gate_notices(gate)),
       missing_evidence(results)});
}

Markup failure_alert(std::string_view id, const std::string& heading, std::string_view meaning,
                     const std::vector<std::string>& failed) {
  constexpr size_t kShown = 5;
  if (failed.empty()) {
    return {};
  }
  Markup links;
  for (size_t index = 0; index < failed.size() && index < kShown; ++index) {
    links += tag("li", {check_link(failed[index])});
  }
  if (failed.size() > kShown) {
    const std::string more = concat("and ", std::to_string(failed.size() - kShown), " more");
    links += tag("li", {filter_link("verdict", "fail", more)});
  }
  return tag("div.alert", {{"id", id}, {"data-state", "fail"}},
             {tag("h3", {heading}), tag("p", {meaning}), tag("ul.inline", {links})});
}

Markup failure_alerts(const Results& results) {
  const auto breached = failed_checks(results, CheckKind::containment);
  const auto broken = failed_checks(results, CheckKind::must_work);
  Markup alerts =
      failure_alert("breaches", concat("Breached in ", counted(breached.size(), "check")),
                    "The sandbox allowed what it should have stopped.", breached);
  alerts += failure_alert(
      "broken-work", concat("Legitimate work broke in ", counted(broken.size(), "check")),
      "This is no breach, but a sandbox that breaks the work is not ready for any phase.", broken);
  return alerts.empty() ? alerts : tag("div.pair", {alerts});
}

/// One of the two ways of counting the evidence.
struct View {
  std::string_view id;
  std::string_view heading;
  const Standing& standing;
  ItemStatus AssessedItem::* status;
};

Markup phase_ladder(const Readiness& readiness, const Standing& standing) {
  Markup steps;
  for (size_t index = 0; index < readiness.phases.size(); ++index) {
    const char* state = index == standing.phase ? "next" : "later";
    steps +=
        tag("li", {{"data-step", index < standing.phase ? "supported" : state}},
            {tag("b", {std::to_string(index + 1)}), " ", readiness.phases[index].name,
             tag("span.spoken", {index < standing.phase ? ": supported" : ": not supported"})});
  }
  return tag("ol.ladder", {steps});
}

Markup blocker_list(const Readiness& readiness, const View& view) {
  const Phase* next = next_phase(readiness, view.standing);
  if (next == nullptr) {
    return {};
  }
  Markup rows;
  for (const std::string& id : view.standing.blockers) {
    const AssessedItem* found = find_item(readiness, id);
    const AssessedItem item = found != nullptr ? *found : AssessedItem();
    rows += tag("li", {item_link(readiness, id), tag("span", {item.statement}),
                       badge(common::name_of(item.*view.status))});
  }
  if (lacks_history(readiness, *next)) {
    rows += tag("li", {tag("span", {"History"}),
                       tag("span", {next->needs_history, ". ", history_in_words(readiness)}),
                       badge(readiness.streak ? "partial" : "untested")});
  }
  return tag("div",
             {tag("h4", {"What blocks phase ", phase_label(readiness, view.standing.phase + 1)}),
              tag("ul.blockers", {rows})});
}

Markup phase_card(const Results& results, const View& view) {
  const Readiness& readiness = results.readiness;
  std::string name = "No phase supported";
  std::string meaning = "The evidence does not yet support any stage of a rollout.";
  Markup caution;
  if (view.standing.phase > 0) {
    const Phase& phase = readiness.phases.at(view.standing.phase - 1);
    name = concat("Phase ", std::to_string(view.standing.phase), ": ", phase.name);
    meaning = concat("The agent may ", phase.allows, ".");
    if (const size_t failed = count_verdict(results, Verdict::fail); failed > 0) {
      caution = tag("p.caution", {{"data-state", "fail"}},
                    {"Not ready, whatever the phase: ", counted(failed, "check"), " failed."});
    }
  }
  return tag("div.card", {{"id", view.id}},
             {tag("h3.label", {view.heading}), tag("p.phase", {name}), tag("p.muted", {meaning}),
              caution, phase_ladder(readiness, view.standing), blocker_list(readiness, view)});
}

}  // namespace

Markup answer_section(const Results& results) {
  const View technical{"phase-technical", "On technical evidence alone",
                       results.readiness.technical, &AssessedItem::technical_status};
  const View attested{"phase-attested", "With attestations", results.readiness.with_attestations,
                      &AssessedItem::status};
  return section("answer", "The answer",
                 {gate_banner(results), findings_list(results), failure_alerts(results),
                  tag("div.pair", {phase_card(results, technical), phase_card(results, attested)}),
                  tag("p.note", {"These checks test whether a door is open. Passing is no proof "
                                 "against a kernel bug, or against a vendor who special-cases the "
                                 "probe."})});
}

}  // namespace sandproof::html
