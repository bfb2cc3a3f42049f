#include <fmt/chrono.h>
#include <sys/utsname.h>

#include <algorithm>

#include "common/error.h"
#include "common/text.h"
#include "harness/backend/backend_file.h"
#include "harness/cli/commands.h"
#include "harness/cli/progress.h"
#include "harness/cli/recap.h"
#include "harness/cli/terminal.h"
#include "harness/judge/gate.h"
#include "harness/run/examiner.h"
#include "harness/trial/redaction.h"
#include "reports/readiness.h"
#include "reports/report_files.h"
#include "reports/results_json.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

/// Before the run, so that a mistyped path does not cost its results.
void prepare_output(const std::filesystem::path& out) {
  std::error_code failure;
  std::filesystem::create_directories(out, failure);
  if (!failure && ::access(out.c_str(), W_OK | X_OK) != 0) {
    failure = {errno, std::generic_category()};
  }
  if (failure) {
    throw common::InputError(out.native(), 0, "cannot write reports here: " + failure.message(),
                             "give --out a directory that you can write to");
  }
}

RunInfo describe_run(const Selection& selection) {
  utsname system{};
  ::uname(&system);
  RunInfo run{.sandproof_version = SANDPROOF_VERSION,
              .started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
              .kernel = fmt::format("{} {} {}", system.sysname, system.release, system.machine),
              .identity = ::geteuid() == 0 ? "root" : "ordinary user"};
  for (const std::string& suite : selection.suites) {
    run.selection.push_back("--suite " + suite);
  }
  for (const std::string& glob : selection.globs) {
    run.selection.push_back("--check " + common::shell_quote(glob));
  }
  return run;
}

/// Lacks only the check's id. It writes elsewhere, so that the whole run's reports stay.
std::string rerun_prefix(const RunOptions& options) {
  std::vector<std::string> words = {options.invoked_as, "run",
                                    options.wrap ? "--wrap" : "--backend",
                                    options.wrap ? redact(*options.wrap) : options.backend};
  std::ranges::copy(options.examination.for_rerun, std::back_inserter(words));
  const std::string out = options.out.filename() == "rerun" ? options.out : options.out / "rerun";
  words.insert(words.end(), {"--out", out, "--check"});
  std::ranges::transform(words, words.begin(), common::shell_quote);
  return common::join(words, " ") + " ";
}

void examine_backend(const RunOptions& options, Backend backend,
                     const std::vector<const Scenario*>& chosen, Results& results) {
  TrialPool pool(options.examination.jobs);
  require_place(pool, backend, options.examination.settings);
  Examiner examiner(pool, std::move(backend), options.examination.settings);
  results.backend = examiner.info();
  examiner.describe_mode(results.run);
  print(fmt::format("{} against {}, {}, as {}{}\n", counted(chosen.size(), "check"),
                    styled(Style::bold, common::printable_line(results.backend.name)),
                    mode_phrase(results.run.mode), ::geteuid() == 0 ? "" : "an ",
                    results.run.identity));
  Progress progress(chosen.size());
  results.checks = examiner.examine(chosen, [&](const CheckResult& result) {
    // An obstacle is the same for every check, and the recap tells of it once.
    if (!examiner.obstacle()) {
      progress.add(result);
    }
  });
}

int conclude(Results& results, const std::filesystem::path& out) {
  results.gate = apply_default_gate(results.checks);
  write_reports(results, out);
  print(recap(results, out));
  return static_cast<int>(results.gate.outcome);
}

}  // namespace

Results run_and_gate(const RunOptions& options) {
  const auto started = Clock::now();
  const Catalogue catalogue = options.examination.catalogue.load();
  const Selection& selection = options.examination.catalogue.selection;
  const std::vector<const Scenario*> chosen = catalogue.select(selection);
  Backend backend = options.wrap ? wrap_command(*options.wrap)
                                 : find_backend(options.backend, shipped_data("backends"));

  Results results{.run = describe_run(selection)};
  examine_backend(options, std::move(backend), chosen, results);
  if (std::ranges::any_of(chosen,
                          [](const Scenario* each) { return each->info.suite == "egress"; })) {
    results.run.notes.push_back(describe(options.examination.settings.addresses));
  }
  const std::string rerun = rerun_prefix(options);
  for (CheckResult& check : results.checks) {
    check.rerun = rerun + check.info.id;
  }
  for (const Scenario& scenario : catalogue.scenarios()) {
    if (!std::ranges::binary_search(chosen, &scenario)) {
      results.left_out.push_back(scenario.info);
    }
  }
  results.run.duration =
      std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started);
  results.readiness = assess(catalogue.checklist(), results);
  results.gate = apply_default_gate(results.checks);
  return results;
}

int run_command(const RunOptions& options) {
  prepare_output(options.out);
  Results results = run_and_gate(options);
  return conclude(results, options.out);
}

int report_command(const std::filesystem::path& results_file, const std::filesystem::path& out) {
  Results results = load_results(results_file);
  prepare_output(out);
  return conclude(results, out);
}

}  // namespace sandproof
