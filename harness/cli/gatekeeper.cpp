#include "harness/cli/gatekeeper.h"

#include <unistd.h>

#include "common/error.h"
#include "common/files.h"
#include "common/text.h"
#include "harness/cli/recap.h"
#include "harness/cli/terminal.h"
#include "harness/core/backend/installation.h"
#include "harness/results/findings/findings.h"
#include "harness/results/gate/signature.h"
#include "harness/results/history/notification.h"
#include "harness/results/history/retention.h"
#include "harness/results/history/trend.h"
#include "harness/results/redaction/redaction.h"
#include "reports/digest.h"
#include "reports/report_files.h"
#include "reports/results_json.h"
#include "reports/wording.h"

namespace sandproof {

Checklist installed_checklist() {
  return load_checklist(shipped_data("scenarios") / "checklist.toml");
}

findings::Knowledge knowledge_with(std::vector<std::filesystem::path> own_fixes) {
  own_fixes.push_back(shipped_data("fixes"));
  return findings::load_knowledge(own_fixes);
}

Results load_saved_results(const std::filesystem::path& file) {
  Results results = load_results(file);
  remove_secrets(results);
  if (!findings::explain_all_failures(results)) {
    add_findings(results, {.command = results.backend.command}, knowledge_with({}));
  }
  return results;
}

Results load_upheld_results(const std::filesystem::path& file) {
  Results results = load_saved_results(file);
  gating::uphold_gate(results, installed_checklist(), calendar::Time());
  return results;
}

void add_findings(Results& results, const findings::Configuration& configuration,
                  const findings::Knowledge& knowledge) {
  results.findings = findings::group_failures(results, configuration, knowledge);
  remove_secrets(results);
}

void prepare_directory(const std::filesystem::path& directory, std::string_view what,
                       std::string_view option) {
  std::error_code failure;
  std::filesystem::create_directories(directory, failure);
  if (!failure && ::access(directory.c_str(), W_OK | X_OK) != 0) {
    failure = {errno, std::generic_category()};
  }
  if (failure) {
    throw common::InputError(directory.native(), 0,
                             common::concat("cannot write ", what, " here: ", failure.message()),
                             common::concat("give ", option, " a directory that you can write to"));
  }
}

Gatekeeper::Gatekeeper(GateOptions options, Checklist checklist,
                       const std::vector<CheckInfo>& checks)
    : options_(std::move(options)), checklist_(std::move(checklist)) {
  if (!options_.gate.empty()) {
    grounds_.policy = gating::load_policy(options_.gate, checklist_, checks);
  }
  if (!options_.baseline.empty()) {
    grounds_.baseline = load_results(options_.baseline);
    remove_secrets(*grounds_.baseline);
  }
  if (!options_.signing_key.empty()) {
    gating::require_signing_key(options_.signing_key);
  }
}

void Gatekeeper::prepare(const std::filesystem::path& out, const std::string& backend) const {
  if (std::error_code ignored;
      std::filesystem::equivalent(options_.baseline, out / "results.json", ignored)) {
    throw common::InputError(
        options_.baseline.native(), 0,
        "this run would overwrite its baseline, and the next would excuse what got worse",
        "copy the baseline out of the reports' directory, or give another --out");
  }
  if (!options_.history.empty()) {
    const history::Series series(options_.history, backend);
    if (options_.records) {
      prepare_directory(series.directory(), "the history", "--history");
    }
    // These throw if there is no history, or one that is too new.
    (void)history::Series::all_in(options_.history);
    (void)series.read();
  }
  prepare_directory(out, "reports", "--out");
}

void Gatekeeper::judge(Results& results) {
  if (!options_.history.empty()) {
    grounds_.history = history::Series(options_.history, run_title(results)).read();
  }
  gating::apply_gate(results, checklist_, grounds_, calendar::now());
}

int Gatekeeper::publish(const Results& results, const std::filesystem::path& out) const {
  const std::filesystem::path file = out / "results.json";
  const auto earlier = sha256::of_file(file);
  write_reports(results, out);
  if (!options_.signing_key.empty()) {
    gating::sign_file(file, options_.signing_key);
  } else if (earlier != sha256::of_file(file)) {
    std::filesystem::remove(gating::signature_path(file));
  }
  print(recap(results, out));
  if (!options_.history.empty()) {
    record(results, out);
  }
  return exit_code(results.gate.outcome);
}

void Gatekeeper::record(const Results& results, const std::filesystem::path& out) const {
  const history::Series series(options_.history, run_title(results));
  if (options_.records) {
    const common::UniqueFd held = series.lock();
    const history::Record run = history::record_of(results);
    if (!options_.notify.empty()) {
      history::queue_notification(series, run, out / "report.html");
    }
    series.add(run);
  }
  if (!options_.notify.empty()) {
    if (const auto failure = history::deliver_notifications(series, options_.notify)) {
      const common::Error error("the notification command " + *failure,
                                "mend it; the next run tries again");
      print_error(error);
    }
  }
  if (options_.keep) {
    history::prune(series, *options_.keep, calendar::now());
  }
  common::write_file_atomically(out / "trend.html", history::trend_page({series}, calendar::now()));
  print(common::concat("Trend: ", common::printable_line((out / "trend.html").native()), "\n"));
}

}  // namespace sandproof
