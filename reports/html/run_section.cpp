#include <map>

#include "common/text.h"
#include "common/units.h"
#include "reports/gate_wording.h"
#include "reports/html/sections.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof::html {
namespace {

using Tally = std::map<std::string_view, size_t>;

Markup tally_row(const Markup& head, const Tally& tally, const std::vector<std::string>& states) {
  Markup cells = tag("th", {{"scope", "row"}}, {head});
  for (const std::string& state : states) {
    cells += tally.contains(state)
                 ? tag("td", {{"data-state", state}}, {std::to_string(tally.at(state))})
                 : tag("td.muted", {"0"});
  }
  return tag("tr", {cells});
}

Markup suite_table(const Results& results) {
  std::map<std::string_view, Tally> suites;
  Tally total;
  const auto count = [&](const CheckInfo& info, std::string_view state) {
    ++suites[info.suite][state];
    ++total[state];
  };
  for (const CheckResult& check : results.checks) {
    count(check.info, common::name_of(check.verdict));
  }
  for (const CheckInfo& info : results.left_out) {
    count(info, kLeftOut);
  }

  std::vector<std::string> states = common::all_names<Verdict>();
  states.emplace_back(kLeftOut);
  Markup heads = tag("th", {{"scope", "col"}}, {"Suite"});
  for (const std::string& state : states) {
    heads += tag("th", {{"scope", "col"}}, {tag("span", {common::replace_all(state, "-", " ")})});
  }
  Markup rows;
  for (const auto& [suite, tally] : suites) {
    rows += tally_row(filter_link("suite", suite, suite), tally, states);
  }
  return tag("table.tally", {{"aria-label", "Verdicts by suite"}},
             {tag("thead", {tag("tr", {heads})}), tag("tbody", {rows}),
              tag("tfoot", {tally_row("All", total, states)})});
}

Markup command_line(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  quoted.reserve(words.size());
  for (const std::string& word : words) {
    quoted.push_back(common::shell_quote(word));
  }
  return words.empty() ? Markup() : tag("code", {common::join(quoted, " ")});
}

Markup fingerprint_list(const Fingerprint& fingerprint) {
  Markup parts;
  for (const FingerprintPart& part : fingerprint) {
    parts += tag("li", {part.name, ": ", tag("span.id", {setup_value(part.value)})});
  }
  return parts.empty() ? parts
                       : tag("details", {tag("summary", {counted(fingerprint.size(), "part")}),
                                         tag("ul", {parts})});
}

Markup run_facts(const Results& results) {
  const RunInfo& run = results.run;
  const BackendInfo& backend = results.backend;
  const Markup selection = run.selection.empty()
                               ? Markup(results.left_out.empty() ? "The whole catalogue" : "")
                               : tag("code", {common::join(run.selection, " ")});
  return tag("dl.entries",
             {entry("Backend", backend.name), entry("Version", backend.version),
              entry("Command", command_line(backend.command)),
              entry("Services", backend.services.empty() ? "None connected"
                                                         : common::join(backend.services, ", ")),
              entry("Selection", selection), entry("Run as", run.identity),
              entry("Kernel", run.kernel), entry("Took", common::format_duration(run.duration)),
              entry("Fingerprint", fingerprint_list(results.fingerprint)),
              entry("Notes", bullets(run.notes))});
}

}  // namespace

Markup run_section(const Results& results) {
  return section("run", "What was run",
                 {tag("div.pair", {run_facts(results), tag("div", {suite_table(results)})})});
}

}  // namespace sandproof::html
