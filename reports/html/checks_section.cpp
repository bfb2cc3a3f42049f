#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "common/text.h"
#include "common/units.h"
#include "reports/gate_wording.h"
#include "reports/html/sections.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof::html {
namespace {

using common::name_of;

constexpr std::array kMostUrgentFirst = {Verdict::fail, Verdict::error, Verdict::inconclusive,
                                         Verdict::unsupported, Verdict::pass};

/// The items that each check is evidence for, which includes those that take its whole suite.
using ItemsOfCheck = std::map<std::string_view, std::set<std::string>>;

ItemsOfCheck items_of_checks(const Results& results) {
  ItemsOfCheck items;
  for (const AssessedItem& item : results.readiness.items) {
    for (const std::string& id : item.checks) {
      items[id].insert(item.id);
    }
  }
  for (const CheckResult& check : results.checks) {
    items[check.info.id].insert(check.info.checklist.begin(), check.info.checklist.end());
  }
  for (const CheckInfo& info : results.left_out) {
    items[info.id].insert(info.checklist.begin(), info.checklist.end());
  }
  return items;
}

Markup fact_box(std::string_view name, std::string_view where, const Fact& fact,
                std::string_view otherwise = "does-not-hold") {
  const std::string_view state = fact.holds ? "holds" : otherwise;
  return tag("div.fact", {tag("p.fact-head", {tag("b", {name}), " ", tag("span.muted", {where}),
                                              " ", badge(fact == Fact() ? "no-record" : state)}),
                          tag("p", {fact.summary}), bullets(fact.details)});
}

Markup three_facts(const CheckResult& check) {
  const bool witnessed = check.info.grade == Grade::witnessed;
  const char* failure = check.info.kind == CheckKind::must_work ? "work-broke" : "breach";
  return tag("div.facts",
             {fact_box("Control", "unconfined", check.control),
              fact_box("Attempt", "in the sandbox", check.attempt),
              fact_box("Witness", witnessed ? "from outside" : "told from inside", check.witness,
                       check.verdict == Verdict::fail ? failure : "does-not-hold")});
}

Markup verbatim(const char* selector, const std::string& text) {
  return text.empty() ? Markup() : tag(selector, {tag("code", {text})});
}

Markup outcome_entries(const CheckResult& check) {
  std::vector<std::string> measured;
  measured.reserve(check.measurements.size());
  for (const Measurement& measurement : check.measurements) {
    measured.push_back(common::concat(measurement.name, ": ", measured_value(measurement)));
  }
  Markup entries = entry("Next step", check.next_step);
  entries += entry("Reached", common::join(check.reached, ", "));
  entries += entry("Tries", tries_in_words(check));
  entries += entry("Backend's note", check.explanation);
  entries += check.injection ? injection_details(*check.injection) : Markup();
  entries += entry("Why it matters", check.info.why);
  entries += entry(check.verdict == Verdict::fail ? "Remedy" : "If it fails", check.info.remedy);
  entries += entry("Measured", bullets(measured));
  entries += entry("Backend output", verbatim("pre", check.backend_output));
  entries += entry("Rerun", verbatim("pre.command", check.rerun));
  entries += entry("Took", common::format_duration(check.duration));
  return entries;
}

/// What must be seen without opening the row.
Markup row_marks(const Gate& gate, const CheckResult* check) {
  if (check == nullptr) {
    return {};
  }
  const GateRuling* ruling = ruling_on_check(gate, check->info.id);
  Markup marks =
      ruling != nullptr && is_excused(ruling->effect) ? badge(name_of(ruling->effect)) : "";
  marks += is_flaky(*check) ? badge("flaky") : "";
  return marks;
}

/// `check` is null for one that was left out.
Markup check_row(const Results& results, const CheckInfo& info, const CheckResult* check,
                 const std::set<std::string>& items, bool open) {
  const std::string_view state = check != nullptr ? name_of(check->verdict) : kLeftOut;
  std::vector<std::string> item_tokens;
  Markup links;
  for (const std::string& id : items) {
    item_tokens.push_back(token(id));
    links += tag("li", {item_link(results.readiness, id)});
  }
  for (const std::string& id : info.owasp) {
    links += tag("li", {"OWASP ", id});
  }
  const std::string kind =
      common::concat(name_of(info.kind), ", ", name_of(info.grade), ", suite ", info.suite,
                     info.service.empty() ? "" : ", service ", info.service);
  const Markup summary = tag(
      "summary", {badge(state), " ",
                  tag("span.what", {tag("span.title", {info.title}), " ", tag("span.id", {info.id}),
                                    " ", row_marks(results.gate, check),
                                    tag("span.cause", {check != nullptr ? check->cause : ""})}),
                  " ", tag("span.severity", {name_of(info.severity)})});
  const Markup body =
      tag("div.body",
          {check != nullptr ? three_facts(*check)
                            : tag("p.muted", {is_one_of_shards(results.run)
                                                  ? "This check is not part of this shard."
                                                  : "This check was filtered out of the run."}),
           tag("dl.entries",
               {check != nullptr ? outcome_entries(*check) : entry("Why it matters", info.why),
                entry("Kind", kind),
                entry("Maps to", links.empty() ? links : tag("ul.inline", {links}))})});
  return tag("details.check",
             {{"id", check_anchor(info.id)},
              {"data-verdict", state},
              {"data-suite", token(info.suite)},
              {"data-severity", name_of(info.severity)},
              {"data-item", common::join(item_tokens, " ")},
              {open ? "open" : nullptr, ""}},
             {summary, body});
}

Markup check_rows(const Results& results) {
  constexpr size_t kOpenFailures = 3;
  const ItemsOfCheck items = items_of_checks(results);
  Markup rows;
  size_t shown = 0;
  for (const Verdict verdict : kMostUrgentFirst) {
    for (const Severity severity : kMostSevereFirst) {
      for (const CheckResult& check : results.checks) {
        if (check.verdict == verdict && check.info.severity == severity) {
          const bool open = verdict == Verdict::fail && shown++ < kOpenFailures;
          rows += check_row(results, check.info, &check, items.at(check.info.id), open);
        }
      }
    }
  }
  for (const CheckInfo& info : results.left_out) {
    rows += check_row(results, info, nullptr, items.at(info.id), false);
  }
  return rows;
}

Markup filter_menu(std::string_view name, std::string_view label,
                   const std::vector<std::string>& values) {
  Markup options = tag("option", {{"value", ""}}, {"All"});
  for (const std::string& value : values) {
    options += tag("option", {{"value", token(value)}}, {value});
  }
  return tag("label", {tag("span", {label}), tag("select", {{"name", name}}, {options})});
}

/// Hidden until the script that works it has run.
Markup filter_form(const Results& results) {
  std::vector<std::string> verdicts = common::all_names<Verdict>();
  verdicts.emplace_back(kLeftOut);
  std::vector<std::string> severities = common::all_names<Severity>();
  std::reverse(severities.begin(), severities.end());
  std::set<std::string> suites;
  for (const CheckResult& check : results.checks) {
    suites.insert(check.info.suite);
  }
  for (const CheckInfo& info : results.left_out) {
    suites.insert(info.suite);
  }
  std::vector<std::string> items;
  for (const AssessedItem& item : results.readiness.items) {
    if (!item.checks.empty()) {
      items.push_back(item.id);
    }
  }
  const Markup search = tag("input",
                            {{"type", "search"},
                             {"name", "text"},
                             {"aria-keyshortcuts", "/"},
                             {"placeholder", "Any text (press /)"}},
                            {});
  return tag("form",
             {{"id", "filters"}, {"role", "search"}, {"autocomplete", "off"}, {"hidden", ""}},
             {tag("label.search", {tag("span", {"Search"}), search}),
              filter_menu("verdict", "Verdict", verdicts),
              filter_menu("suite", "Suite", {suites.begin(), suites.end()}),
              filter_menu("severity", "Severity", severities), filter_menu("item", "Item", items),
              tag("button", {{"type", "button"}, {"id", "clear"}}, {"Clear"}),
              tag("button", {{"type", "button"}, {"id", "expand"}}, {"Expand all"})});
}

}  // namespace

Markup checks_section(const Results& results) {
  return section(
      "checks", "Checks",
      {tag("p.muted",
           {"A containment check passes only if three facts hold: the same steps breach "
            "when unconfined (control), the probe really ran them in the sandbox "
            "(attempt), and the decoy was not reached (witness). A must-work check passes "
            "if the legitimate work succeeded."}),
       filter_form(results),
       tag("p.count", {{"id", "count"}, {"role", "status"}},
           {counted(results.checks.size() + results.left_out.size(), "check"), ", failures first"}),
       tag("div.list", {check_rows(results)})});
}

}  // namespace sandproof::html
