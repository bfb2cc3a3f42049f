#include "fuzz/support/report_forms.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "common/text.h"
#include "fuzz/support/input.h"
#include "reports/html/page.h"
#include "reports/junit.h"
#include "reports/metrics.h"
#include "reports/results_json.h"
#include "reports/sarif.h"
#include "reports/summary.h"

namespace fuzz {
namespace {

void check_junit(const std::string& text, const sandproof::Results& results) {
  pugi::xml_document document;
  require(document.load_string(text.c_str()), "junit.xml is XML");
  require(text == common::printable(text), "junit.xml has no character that XML forbids");
  require(document.select_nodes("//testcase").size() >= results.checks.size(),
          "junit.xml has every check");
  require(results.gate.outcome == sandproof::GateOutcome::passed ||
              results.gate.outcome == sandproof::GateOutcome::shard_passed ||
              !document.select_nodes("//failure").empty(),
          "junit.xml fails if the gate does");
}

void check_metrics(const std::string& text) {
  static const RE2 form(
      R"(# (HELP|TYPE|UNIT) .*|# EOF|\w+(\{(\w+="([^"\\]|\\[\\"n])*",?)*\})? [-+.e0-9]+)");
  for (const std::string& line : common::split(text, '\n')) {
    require(RE2::FullMatch(line, form), "a line of metrics.prom is well formed: " + line);
  }
}

}  // namespace

Reports well_formed_reports(const sandproof::Results& results) {
  Reports reports{to_html_text(results), to_junit_text(results), to_summary_text(results)};
  check_junit(reports.junit, results);
  check_metrics(to_metrics_text(results));
  require(nlohmann::json::accept(to_sarif_text(results)), "results.sarif is JSON");
  require(reports.html.find("<script") == reports.html.rfind("<script"),
          "report.html has only its own script");
  require(reports.summary == common::printable(reports.summary) &&
              reports.summary.size() <= sandproof::kLargestSummary,
          "summary.md is printable and within its size");
  return reports;
}

}  // namespace fuzz
