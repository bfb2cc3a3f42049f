#include "harness/cli/compare_command.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <thread>

#include "common/files.h"
#include "common/text.h"
#include "harness/cli/gatekeeper.h"
#include "harness/cli/terminal.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/run/examiner.h"
#include "harness/families/costs/costs.h"
#include "reports/compare/costs.h"
#include "reports/compare/writers.h"
#include "reports/report_files.h"
#include "reports/results_json.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

constexpr size_t kMostContenders = 32;

/// Those that are left out are named in `warnings`.
std::vector<std::string> backends_to_run(const CompareOptions& options,
                                         std::vector<std::string>& warnings) {
  const std::filesystem::path shipped = shipped_data("backends");
  std::vector<std::string> names = options.backends;
  for (const std::string& name : options.every_shipped_backend ? shipped_backend_names(shipped)
                                                               : std::vector<std::string>()) {
    const Backend backend = find_backend(name, shipped);
    if (std::ranges::count(names, name) > 0 || backend.mode() == Mode::attached) {
      continue;
    }
    try {
      locate(backend);
      TrialPool pool(1);
      require_place(pool, backend, options.run.examination.settings);
      names.push_back(name);
    } catch (const common::Error& error) {
      warnings.push_back(
          fmt::format("{} is left out: {} ({}).", name, error.what(), error.remedy()));
    }
  }
  // A mistake in the last must not cost the runs of the others.
  for (const std::string& name : options.backends) {
    TrialPool pool(1);
    require_place(pool, find_backend(name, shipped), options.run.examination.settings);
  }
  return names;
}

std::string processors_in_words() {
  std::string model;
  RE2::PartialMatch(common::try_read_file("/proc/cpuinfo").value_or(""), R"(model name\s*: (.*))",
                    &model);
  return fmt::format("{} × {}", std::thread::hardware_concurrency(),
                     model.empty() ? "unknown" : model);
}

void measure_costs(const RunOptions& options, Results& results,
                   std::vector<std::string>& warnings) {
  Backend backend = find_backend(options.backend, shipped_data("backends"));
  TrialPool pool(1);
  Examiner examiner(pool, std::move(backend), options.examination.settings);
  const Scenario scenario = cost_scenario();
  const CheckResult result = examiner.examine({&scenario}, [](const CheckResult&) {}).front();
  results.backend.costs = result.measurements;
  results.fingerprint.push_back({std::string(cost::kMachine), processors_in_words()});
  if (result.verdict != Verdict::pass) {
    warnings.push_back(
        fmt::format("Not all costs of {} were measured: {}", results.backend.name, result.cause));
  }
}

Results run_contender(const CompareOptions& options, const std::string& backend,
                      std::vector<std::string>& warnings) {
  RunOptions run = options.run;
  run.backend = backend;
  Results results = run_and_gate(run);
  if (!options.without_costs) {
    measure_costs(run, results, warnings);
  }
  return results;
}

void print_scores(const Comparison& comparison) {
  size_t width = 0;
  for (const Contender& contender : comparison.contenders) {
    width = std::max(width, common::printable_line(contender.label()).size());
  }
  std::string text = fmt::format("\n{:<{}}", "", width);
  for (const Finding finding : kAllFindings) {
    text += fmt::format("  {}", heading_of(finding));
  }
  for (const Contender& contender : comparison.contenders) {
    const FindingCounts counts = count_findings(contender, comparison.checks);
    text += fmt::format("\n{:<{}}", common::printable_line(contender.label()), width);
    for (const Finding finding : kAllFindings) {
      text += fmt::format("  {:>{}}", counts.of(finding), heading_of(finding).size());
    }
    text += "  " + caveat_for(contender, comparison);
  }
  text += "\n";
  for (const std::string& warning : comparison.warnings) {
    text += labelled("take care", warning);
  }
  print(text);
}

}  // namespace

int compare_command(const CompareOptions& options) {
  std::vector<Results> runs;
  std::ranges::transform(options.results_files, std::back_inserter(runs), load_results);
  std::vector<std::string> warnings;
  const std::vector<std::string> backends = backends_to_run(options, warnings);
  if (const size_t count = runs.size() + backends.size(); count < 2 || count > kMostContenders) {
    throw common::InputError(
        fmt::format("a comparison takes 2 to {} runs, not {}", kMostContenders, count),
        "name results files, or backends to run with --backend or --all");
  }
  prepare_directory(options.run.out, "reports", "--out");
  for (const std::string& backend : backends) {
    runs.push_back(run_contender(options, backend, warnings));
    // Saved at once, so that an interruption costs only the run that it hits.
    const Comparison so_far = compare(runs);
    write_comparison(so_far, options.run.out);
  }
  Comparison comparison = compare(std::move(runs));
  std::ranges::move(warnings, std::back_inserter(comparison.warnings));
  write_comparison(comparison, options.run.out);
  print_scores(comparison);
  print("Comparison: " + common::printable_line((options.run.out / "comparison.html").native()) +
        "\n");
  const bool has_errors = std::ranges::any_of(comparison.contenders, [](const Contender& each) {
    return count_verdict(each.results(), Verdict::error) > 0;
  });
  return exit_code(has_errors ? GateOutcome::no_answer : GateOutcome::passed);
}

}  // namespace sandproof
