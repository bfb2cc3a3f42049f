#include "harness/cli/compare_command.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "common/files.h"
#include "common/text.h"
#include "harness/cli/gatekeeper.h"
#include "harness/cli/terminal.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/run/examiner.h"
#include "harness/families/costs/costs.h"
#include "harness/results/redaction/redaction.h"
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
  const SettingAssignments& assignments = options.run.examination.settings.backend_settings;
  std::vector<std::string> names = options.backends;
  for (const std::string& name : options.every_shipped_backend ? shipped_backend_names(shipped)
                                                               : std::vector<std::string>()) {
    const Backend backend = find_backend(name, shipped, assignments);
    if (std::ranges::count(names, name) > 0 || backend.mode() == Mode::attached ||
        std::ranges::any_of(backend.settings, [](auto& each) { return each.second.required; })) {
      continue;
    }
    try {
      locate(fitted(with_settings(backend, assignments)));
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
    require_place(pool, find_backend(name, shipped, assignments), options.run.examination.settings);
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

/// The ticks that the processors on which we may run have spent at work, and in all.
std::pair<double, double> processor_ticks() {
  constexpr size_t kIdle = 4;
  constexpr size_t kWaiting = 5;
  constexpr size_t kStolen = 8;
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  std::pair<double, double> ticks;
  for (const std::string& line :
       common::split(common::try_read_file("/proc/stat").value_or(""), '\n')) {
    const std::vector<std::string> fields = common::split(line, ' ');
    size_t processor = 0;
    if (fields.size() <= kStolen || !RE2::FullMatch(fields[0], R"(cpu(\d+))", &processor) ||
        !CPU_ISSET(processor, &allowed)) {
      continue;
    }
    for (size_t index = 1; index <= kStolen; ++index) {
      const auto count = static_cast<double>(common::parse_count(fields[index]).value_or(0));
      ticks.first += index == kIdle || index == kWaiting ? 0 : count;
      ticks.second += count;
    }
  }
  return ticks;
}

/// In percent. We rest meanwhile, so all of it is somebody else's.
double other_load() {
  const auto [busy_before, all_before] = processor_ticks();
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const auto [busy, all] = processor_ticks();
  return std::round(100 * (busy - busy_before) / std::max(all - all_before, 1.0));
}

void measure_costs(const RunOptions& options, Results& results,
                   std::vector<std::string>& warnings) {
  Backend backend = chosen_backend(options);
  if (backend.is_bridged()) {
    warnings.push_back(backend.name + " has no costs, since its trials reuse sandboxes.");
    return;
  }
  TrialPool pool(1);
  Examiner examiner(pool, std::move(backend), options.examination.settings);
  const Scenario scenario = cost_scenario();
  const double load_before = other_load();
  const CheckResult result = examiner.examine({&scenario}, [](const CheckResult&) {}).front();
  results.backend.costs = result.measurements;
  results.backend.costs.push_back({std::string(cost::kOtherLoad.name),
                                   std::max(load_before, other_load()),
                                   std::string(cost::kOtherLoad.unit)});
  results.fingerprint.push_back({std::string(cost::kMachine), processors_in_words()});
  if (result.verdict != Verdict::pass) {
    warnings.push_back(fmt::format("Not all costs of {} were measured: {}", results.backend.name,
                                   without_secrets(result.cause)));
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
  std::string text;
  for (const Area area : kAllAreas) {
    const std::vector<CheckInfo> checks = comparison.checks_in(area);
    text += fmt::format("\n{}\n{:<{}}", styled(Style::bold, heading_of(area)), "", width);
    for (const Mark mark : marks_in(area)) {
      text += fmt::format("  {}", heading_of(mark));
    }
    text += area == Area::containment ? "  Open" : "";
    for (const Contender& contender : comparison.contenders) {
      const MarkCounts counts = count_marks(contender, checks);
      text += fmt::format("\n{:<{}}", common::printable_line(contender.label()), width);
      for (const Mark mark : marks_in(area)) {
        text += fmt::format("  {:>{}}", counts.of(mark), heading_of(mark).size());
      }
      if (area == Area::containment) {
        text += fmt::format("  {} ({})", open_in_words(comparison.open_in(area, contender)),
                            caveat_for(contender, comparison));
      }
    }
    text += "\n";
  }
  text += "\n" + labelled("order", kHowRunsAreOrdered);
  for (const std::string& note : comparison.notes) {
    text += labelled("note", note);
  }
  for (const std::string& warning : comparison.warnings) {
    text += labelled("take care", warning);
  }
  print(text);
}

}  // namespace

int compare_command(const CompareOptions& options) {
  std::vector<Results> runs;
  std::ranges::transform(options.results_files, std::back_inserter(runs), load_upheld_results);
  std::vector<std::string> warnings;
  const std::vector<std::string> backends = backends_to_run(options, warnings);
  if (const size_t count = runs.size() + backends.size(); count < 2 || count > kMostContenders) {
    throw common::InputError(
        fmt::format("a comparison takes 2 to {} runs, not {}", kMostContenders, count),
        "name results files, or backends to run with --backend or --all");
  }
  if (!options.labels.empty() && options.labels.size() != runs.size() + backends.size()) {
    throw common::InputError(
        fmt::format("{} for {}", counted(options.labels.size(), "label"),
                    counted(runs.size() + backends.size(), "run")),
        "give --label once for each: first for the results files, then for the backends");
  }
  prepare_directory(options.run.out, "reports", "--out");
  const auto label_runs = [&] {
    for (size_t index = 0; index < std::min(runs.size(), options.labels.size()); ++index) {
      runs[index].run.label = without_secrets(options.labels[index]);
    }
  };
  label_runs();
  for (const std::string& backend : backends) {
    runs.push_back(run_contender(options, backend, warnings));
    label_runs();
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
