#include <algorithm>

#include "common/text.h"
#include "reports/gate_wording.h"
#include "reports/html/sections.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof::html {
namespace {

using common::concat;
using common::name_of;

/// Plain text for a check that is gone from the catalogue.
Markup link_if_listed(const Results& results, const std::string& id) {
  const bool listed = find_check(results, id) != nullptr ||
                      std::ranges::count(results.left_out, id, &CheckInfo::id) > 0;
  return listed ? check_link(id) : tag("span.id", {id});
}

Markup rulings_table(const Results& results) {
  Markup rows;
  for (const bool excused : {false, true}) {
    for (const GateRuling& ruling : results.gate.rulings) {
      if (is_excused(ruling.effect) == excused) {
        rows +=
            table_row({ruling.topic == GateTopic::check ? link_if_listed(results, ruling.subject)
                                                        : Markup(ruling.subject),
                       badge(name_of(ruling.effect)), ruling.reason});
      }
    }
  }
  return titled_table("Rulings", {"What", "Effect", "Why"}, rows);
}

Markup waivers_table(const Results& results) {
  Markup rows;
  for (const Waiver& waiver : results.gate.waivers) {
    rows += table_row({waiver.reached.empty() ? link_if_listed(results, waiver.check)
                                              : tag("span.id", {waiver_subject(waiver)}),
                       badge(name_of(waiver.state)), name_of(waiver.verdict), waiver.owner,
                       tag("time", {waiver.expires}), waiver.reason});
  }
  return titled_table("Waivers", {"For", "State", "Excuses", "Owner", "Last day", "Reason"}, rows);
}

Markup attestations_table(const Results& results) {
  Markup rows;
  for (const Attestation& each : results.gate.attestations) {
    const Markup link = each.link.starts_with("https://") || each.link.starts_with("http://")
                            ? tag("a", {{"href", each.link}, {"rel", "noreferrer"}}, {each.link})
                            : Markup(each.link);
    rows += table_row({item_link(results.readiness, each.item), badge(name_of(each.state)),
                       each.owner, tag("time", {each.date}), tag("time", {each.expires}),
                       tag("div", {link, tag("p.muted", {each.note})})});
  }
  return titled_table("Attestations", {"Item", "State", "Owner", "Date", "Last day", "Record"},
                      rows);
}

}  // namespace

Markup gate_section(const Results& results) {
  const Gate& gate = results.gate;
  if (gate.file.empty() && !gate.baseline && objections_beyond_checks(results).empty()) {
    return {};
  }
  return section(
      "rulings", "The gate",
      {tag("dl.entries", {entry("Gate file", gate.file.empty() ? "None" : tag("code", {gate.file})),
                          entry("Applied on", gate.judged), entry("Terms", bullets(gate.terms))}),
       rulings_table(results), waivers_table(results), attestations_table(results)});
}

Markup changes_section(const Results& results) {
  if (!results.gate.baseline) {
    return {};
  }
  const BaselineComparison& baseline = *results.gate.baseline;
  Markup checks;
  for (const CheckChange& change : baseline.checks) {
    if (change.kind != CheckChangeKind::not_compared) {
      checks += table_row({link_if_listed(results, change.check), badge(name_of(change.kind)),
                           verdict_or_absent(change.before),
                           concat(verdict_or_absent(change.after), further_in_words(change))});
    }
  }
  Markup setup;
  for (const SetupChange& change : baseline.setup) {
    setup += table_row({change.name, tag("code", {setup_value(change.before)}),
                        tag("code", {setup_value(change.after)})});
  }
  return section(
      "changes", "Since the baseline",
      {tag("p", {concat("Against ", baseline.backend, " at ", time_in_words(baseline.started), ": ",
                        baseline_tally(baseline), ".")}),
       baseline.backend == results.backend.name
           ? Markup()
           : tag("p.muted", {"That is another backend, so its failures excuse nothing."}),
       titled_table("Verdicts", {"Check", "Change", "Baseline", "Now"}, checks),
       setup.empty() ? tag("p.muted", {"Nothing in the fingerprint changed."})
                     : titled_table("What changed with them", {"Part", "Baseline", "Now"}, setup)});
}

}  // namespace sandproof::html
