// A stored results.json or history record, and all that is made from it.

#include "fuzz/support/input.h"
#include "fuzz/support/report_forms.h"
#include "fuzz/targets.h"
#include "harness/results/gate/decision.h"
#include "reports/compare/writers.h"
#include "reports/results_json.h"

namespace fuzz {
namespace {

void use_results(sandproof::Results results) {
  static const sandproof::Checklist checklist =
      sandproof::load_checklist("scenarios/checklist.toml");
  const std::string stored = to_json_text(results);
  require(to_json_text(sandproof::parse_results(stored, "stored.json")) == stored,
          "results can be stored and read again without loss");
  well_formed_reports(results);

  const sandproof::Comparison comparison = sandproof::compare({results, {}});
  std::ignore = to_html_text(comparison) + to_markdown_text(comparison) + to_csv_text(comparison);

  sandproof::gating::apply_gate(results, checklist, {}, {});
  const bool has_failure = std::ranges::count(results.checks, sandproof::Verdict::fail,
                                              &sandproof::CheckResult::verdict) > 0;
  require(!has_failure || results.gate.outcome != sandproof::GateOutcome::passed,
          "the default gate never passes a failed check");
}

}  // namespace

void results_files(std::string_view input) {
  const std::string file = "results.json";
  expect_load_or_complaint(file, [&] { use_results(sandproof::parse_results(input, file)); });
  expect_load_or_complaint(file, [&] {
    if (const auto record = sandproof::history::RecordReader().parse(std::string(input), file)) {
      require(record->marks.size() == record->checks->size(), "each check has its mark");
    }
  });
}

}  // namespace fuzz
