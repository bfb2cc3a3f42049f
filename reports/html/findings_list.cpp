#include "common/text.h"
#include "reports/gate_wording.h"
#include "reports/html/sections.h"
#include "reports/html/widgets.h"
#include "reports/wording.h"

namespace sandproof::html {
namespace {

/// What stands between backticks becomes code.
Markup with_code(std::string_view text) {
  Markup parts;
  for (bool is_code = false; !text.empty(); is_code = !is_code) {
    const std::string_view part = text.substr(0, text.find('`'));
    parts += is_code ? tag("code", {part}) : Markup(part);
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return parts;
}

Markup finding_row(const Finding& finding, const Results& results, bool open) {
  Markup reached;
  for (const std::string& name : finding.reached) {
    reached += tag("li", {tag("code", {name})});
  }
  Markup checks;
  for (const std::string& id : finding.checks) {
    checks += tag("li", {check_link(id)});
  }
  const std::string_view excuse = excuse_for(finding, results.gate);
  const Markup summary =
      tag("summary", {badge(common::name_of(finding.severity)), " ",
                      tag("span.what", {tag("span.title", {finding.title}), " ",
                                        excuse.empty() ? "" : badge(excuse),
                                        tag("span.cause", {first_few(finding.reached)})}),
                      " ", tag("span.severity", {counted(finding.checks.size(), "check")})});
  const Markup entries = tag(
      "dl.entries",
      {entry("Opened by", finding.option.empty() ? Markup() : tag("code", {finding.option})),
       entry("Fix", with_code(finding.fix)),
       entry("Reached", reached.empty() ? reached : tag("ul.inline", {reached})),
       entry("Explains", tag("ul.inline", {checks})),
       entry("Rerun", finding.rerun.empty() ? Markup()
                                            : tag("pre.command", {tag("code", {finding.rerun})}))});
  return tag("details.finding",
             {{"id", "finding-" + token(finding.id)}, {open ? "open" : nullptr, ""}},
             {summary, tag("div.body", {entries})});
}

}  // namespace

Markup findings_list(const Results& results) {
  if (results.findings.empty()) {
    return {};
  }
  Markup rows;
  for (const Finding& finding : results.findings) {
    rows += finding_row(finding, results, rows.empty());
  }
  return tag("div", {{"id", "findings"}},
             {tag("h3", {counted(results.findings.size(), "finding"), ", the worst first"}), rows});
}

}  // namespace sandproof::html
