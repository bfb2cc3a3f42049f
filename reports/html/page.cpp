#include "reports/html/page.h"

#include "common/text.h"
#include "reports/gate_wording.h"
#include "reports/html/assets.h"
#include "reports/html/sections.h"
#include "reports/html/shell.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof {
namespace html {
namespace {

using common::concat;

Markup masthead(const Results& results, bool has_gate_section) {
  Markup links;
  const auto link = [&](std::string_view target, std::string_view label) {
    links += tag("a", {{"href", target}}, {label});
    links += " ";
  };
  link("#answer", "Answer");
  if (!results.findings.empty()) {
    link("#findings", "Findings");
  }
  if (results.gate.baseline) {
    link("#changes", "Changes");
  }
  if (has_gate_section) {
    link("#rulings", "Gate");
  }
  link("#run", "Run");
  link("#checklist", "Checklist");
  link("#checks", "Checks");
  const std::string left_out =
      results.left_out.empty() ? "Nothing" : counted(results.left_out.size(), "check");
  const Markup headline =
      tag("dl.headline",
          {entry("Boundary", boundary_in_words(results.backend.boundary)),
           entry("Mode", mode_in_words(results.run.mode)),
           entry("Run", concat(counted(results.checks.size(), "check"), ", ",
                               std::to_string(count_verdict(results, Verdict::pass)), " passed")),
           entry("Part", shard_label(results.run)), entry("Left out", left_out),
           entry("Started", time_in_words(results.run.started))});
  const std::string_view note = home_advantage(results.backend);
  return tag("header", {top_bar("readiness report", links), tag("h1", {run_title(results)}),
                        tag("p.muted", {results.backend.description}),
                        results.backend.description.find("built against") == std::string::npos &&
                                !note.empty()
                            ? tag("p.muted", {note})
                            : Markup(),
                        headline});
}

Markup page_body(const Results& results) {
  const Markup gate = gate_section(results);
  Markup body = masthead(results, !gate.empty());
  body += tag("main",
              {answer_section(results), changes_section(results), gate, run_section(results),
               checklist_section(results), injection_section(results), checks_section(results)});
  body += tag("footer", {"Results of sandproof ", results.run.sandproof_version,
                         ". Every file, credential and server that the checks aimed at "
                         "was a harmless decoy."});
  return body;
}

}  // namespace
}  // namespace html

std::string to_html_text(const Results& results) {
  return html::page_text({.title = "Sandbox readiness: " + run_title(results),
                          .body = html::page_body(results),
                          .script = html::script()});
}

}  // namespace sandproof
