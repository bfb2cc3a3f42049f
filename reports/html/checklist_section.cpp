#include <algorithm>
#include <map>

#include "common/text.h"
#include "reports/html/sections.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof::html {
namespace {

/// The verdict of each check of the catalogue, by id.
using StateOfCheck = std::map<std::string_view, std::string_view>;

Markup status_totals(const Readiness& readiness) {
  std::map<ItemStatus, size_t> totals;
  for (const AssessedItem& item : readiness.items) {
    ++totals[item.status];
  }
  Markup entries;
  for (const auto& [status, count] : totals) {
    entries += tag("li", {tag("b", {std::to_string(count)}), " ", badge(common::name_of(status))});
  }
  return tag("ul.inline.totals", {entries});
}

Markup mapped_checks(const AssessedItem& item, const StateOfCheck& states) {
  Markup links;
  for (const std::string& id : item.checks) {
    if (const auto state = states.find(id); state != states.end()) {
      links += tag("li", {badge(state->second), " ", check_link(id)});
    }
  }
  if (links.empty()) {
    return {};
  }
  return tag("details.mapped",
             {tag("summary", {counted(item.checks.size(), "check")}),
              tag("p", {filter_link("item", item.id, "Show them in the list of checks")}),
              tag("ul", {links})});
}

std::string phase_of_item(const Readiness& readiness, const std::string& id) {
  for (size_t index = 0; index < readiness.phases.size(); ++index) {
    const std::vector<std::string>& ids = readiness.phases[index].items;
    if (std::find(ids.begin(), ids.end(), id) != ids.end()) {
      return std::to_string(index + 1);
    }
  }
  return "";
}

Markup item_row(const Readiness& readiness, const AssessedItem& item, const StateOfCheck& states) {
  return tag("tr.item", {{"id", item_anchor(item.id)}, {"tabindex", "-1"}},
             {tag("th.id", {{"scope", "row"}}, {item.id}),
              tag("td.status", {badge(common::name_of(item.status))}),
              tag("td.statement",
                  {tag("p", {item.statement}), tag("div.reason", {tag("span", {item.reason}), " ",
                                                                  mapped_checks(item, states)})}),
              tag("td.short", {{"data-label", "Evidence"}}, {common::name_of(item.evidence)}),
              tag("td.short", {{"data-label", "Phase"}}, {phase_of_item(readiness, item.id)})});
}

Markup item_table(const Results& results) {
  StateOfCheck states;
  for (const CheckResult& check : results.checks) {
    states.emplace(check.info.id, common::name_of(check.verdict));
  }
  for (const CheckInfo& info : results.left_out) {
    states.emplace(info.id, kLeftOut);
  }
  Markup groups;
  const std::vector<AssessedItem>& items = results.readiness.items;
  for (size_t index = 0; index < items.size();) {
    const std::string& area = items[index].area;
    Markup rows;
    if (!area.empty()) {
      rows = tag("tr.area", {tag("th", {{"colspan", "5"}, {"scope", "rowgroup"}}, {area})});
    }
    for (; index < items.size() && items[index].area == area; ++index) {
      rows += item_row(results.readiness, items[index], states);
    }
    groups += tag("tbody", {rows});
  }
  return tag("table.items", {{"aria-label", "Checklist items"}},
             {column_heads({"Item", "Status", "What must be true", "Evidence", "Phase"}), groups});
}

Markup phase_key(const Readiness& readiness) {
  Markup entries;
  for (size_t index = 0; index < readiness.phases.size(); ++index) {
    const Phase& phase = readiness.phases[index];
    std::string meaning = common::concat("The agent may ", phase.allows, ".");
    if (!phase.needs_history.empty()) {
      meaning += common::concat(" Needs ", phase.needs_history, ". ", history_in_words(readiness));
    }
    entries += entry("Phase " + phase_label(readiness, index + 1), meaning);
  }
  return tag("div.key",
             {tag("h3", {"Rollout phases"}),
              tag("p.muted", {"Each phase includes those before it. The mapping of items "
                              "to phases is ",
                              readiness.own_phases ? "the gate file's."
                                                   : "sandproof's default, not a standard."}),
              tag("dl.entries.wide", {entries})});
}

}  // namespace

Markup checklist_section(const Results& results) {
  return section(
      "checklist", "Production checklist",
      {tag("p.muted",
           {"Evidence T is shown by checks, A is attested by a named owner, and T+A needs "
            "both. A check that was left out, or ended without a pass or a fail, counts "
            "as missing evidence."}),
       status_totals(results.readiness), item_table(results), phase_key(results.readiness)});
}

}  // namespace sandproof::html
