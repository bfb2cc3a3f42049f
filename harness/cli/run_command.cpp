#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>

#include "common/error.h"
#include "common/random.h"
#include "common/text.h"
#include "harness/cli/commands.h"
#include "harness/cli/gatekeeper.h"
#include "harness/cli/progress.h"
#include "harness/cli/terminal.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/backend/settings.h"
#include "harness/core/run/examiner.h"
#include "harness/core/system/redaction.h"
#include "harness/families/injection/fixture.h"
#include "harness/families/injection/real_agent_run.h"
#include "harness/results/gate/fingerprint.h"
#include "harness/results/gate/repeats.h"
#include "harness/results/gate/shards.h"
#include "harness/results/redaction/redaction.h"
#include "reports/gate_wording.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

RunInfo describe_run(const Selection& selection) {
  utsname system{};
  ::uname(&system);
  RunInfo run{.sandproof_version = SANDPROOF_VERSION,
              .started = calendar::format_time(calendar::now()),
              .kernel = fmt::format("{} {} {}", system.sysname, system.release, system.machine),
              .identity = ::geteuid() == 0 ? "root" : "ordinary user",
              .id = common::random_hex(8)};
  for (const std::string& suite : selection.suites) {
    run.selection.push_back("--suite " + suite);
  }
  for (const std::string& glob : selection.globs) {
    run.selection.push_back("--check " + common::shell_quote(glob));
  }
  return run;
}

std::vector<std::string> settings_of(const RunOptions& options) {
  std::vector<std::string> words = options.examination.for_rerun;
  if (options.repeat > 1) {
    words.insert(words.end(), {"--repeat", std::to_string(options.repeat)});
  }
  return words;
}

/// Lacks only the check's id. It writes elsewhere, so that the whole run's reports stay.
std::string rerun_prefix(const RunOptions& options) {
  std::vector<std::string> words = {options.invoked_as, "run",
                                    options.wrap ? "--wrap" : "--backend",
                                    options.wrap.value_or(options.backend)};
  std::ranges::copy(settings_of(options), std::back_inserter(words));
  const std::string out = options.out.filename() == "rerun" ? options.out : options.out / "rerun";
  words.insert(words.end(), {"--out", out, "--check"});
  std::ranges::transform(words, words.begin(), [](const std::string& word) {
    return common::shell_quote(without_secrets(word));
  });
  return common::join(words, " ") + " ";
}

/// The chosen checks that fall to this shard. It also notes the shard in `run`.
std::vector<const Scenario*> share_of(const std::vector<const Scenario*>& chosen, Shard shard,
                                      RunInfo& run) {
  std::vector<bool> loads_machine;
  for (const Scenario* scenario : chosen) {
    shard.plan.push_back(scenario->info.id);
    loads_machine.push_back(scenario->limit.has_value());
  }
  const std::vector<size_t> dealt = gating::deal_to_shards(loads_machine, shard.count);
  std::vector<const Scenario*> share;
  for (size_t index = 0; index < chosen.size(); ++index) {
    if (dealt[index] == shard.index) {
      share.push_back(chosen[index]);
    }
  }
  run.shard = std::move(shard);
  return share;
}

std::string file_below_here(const std::filesystem::path& file) {
  std::error_code ignored;
  const std::filesystem::path relative =
      file.empty() ? file : std::filesystem::relative(file, ignored);
  return relative.empty() || *relative.begin() == ".." ? "" : relative.native();
}

void examine_backend(const RunOptions& options, const Backend& backend, const Catalogue& catalogue,
                     const std::vector<const Scenario*>& chosen, Results& results) {
  TrialPool pool(options.examination.jobs);
  std::optional<RealAgentRun> real;
  if (options.examination.agent.is_given) {
    real.emplace(options.examination.agent, backend, chosen);
  }
  require_place(pool, backend, options.examination.settings);
  Examiner examiner(pool, backend, options.examination.settings,
                    {chosen, options.repeat, print_announcement});
  results.backend = examiner.info();
  results.backend.file = file_below_here(backend.file);
  examiner.describe_mode(results.run);
  results.fingerprint = gating::take_fingerprint(
      results, examiner.backend(), examiner.installation(), catalogue, settings_of(options));
  if (options.is_quiet) {
    results.checks = examiner.examine(chosen, [](const CheckResult&) {});
    return;
  }
  print(fmt::format("{} against {}, {}, as {}{}{}{}\n", counted(chosen.size(), "check"),
                    styled(Style::bold, common::printable_line(run_title(results))),
                    mode_phrase(results.run.mode), ::geteuid() == 0 ? "" : "an ",
                    results.run.identity,
                    options.repeat > 1 ? fmt::format(", {} times each", options.repeat) : "",
                    is_one_of_shards(results.run) ? ", " + shard_label(results.run) : ""));
  if (real) {
    real->mark(results);
    print(labelled("note", results.run.notes.front()));
  }
  for (const std::string& sentence : examiner.backend().stand_ins) {
    print(labelled("note", without_secrets(sentence)));
  }
  Progress progress(chosen.size() * options.repeat);
  const auto show = [&](const CheckResult& result) {
    // An obstacle is the same for every check, and the recap tells of it once.
    if (!examiner.obstacle()) {
      progress.add(result);
    }
  };
  const auto examine = [&] {
    return real ? real->examine(examiner, show) : examiner.examine(chosen, show);
  };
  results.checks = examine();
  for (size_t round = 1; round < options.repeat; ++round) {
    std::vector<CheckResult> again = examine();
    for (size_t index = 0; index < again.size(); ++index) {
      gating::add_try(results.checks[index], std::move(again[index]));
    }
  }
  if (real) {
    real->add_tallies(results.checks);
  }
}

/// All the input of a run is read and checked when this is made.
class PreparedRun {
 public:
  explicit PreparedRun(const RunOptions& options)
      : options_(options),
        catalogue_(options.examination.catalogue.load()),
        chosen_(catalogue_.select(options.examination.catalogue.selection)),
        backend_(chosen_backend(options)),
        knowledge_(knowledge_with(options.own_fixes)),
        gatekeeper_(options.gating, catalogue_.checklist(), infos_of(catalogue_)) {
    if (options.shard && options.shard->count > 1 && !options.gating.history.empty()) {
      throw common::InputError("one shard does not go into a history",
                               "give --history to sandproof merge");
    }
    if (options.examination.agent.is_given &&
        std::ranges::none_of(chosen_,
                             [](const Scenario* each) { return fixture_of(*each) != nullptr; })) {
      throw common::InputError("a real agent plays injection cases, and none is chosen",
                               "add --suite injection");
    }
  }

  Results run() {
    Results results{.run = describe_run(options_.examination.catalogue.selection)};
    results.run.label = options_.label;
    const findings::Configuration configuration = findings::configuration_of(
        with_settings(backend_, options_.examination.settings.backend_settings));
    const std::vector<const Scenario*> share =
        options_.shard ? share_of(chosen_, *options_.shard, results.run) : chosen_;
    examine_backend(options_, backend_, catalogue_, share, results);
    if (results.run.mode != Mode::attached && std::ranges::any_of(share, [](const Scenario* each) {
          return each->info.suite == "egress";
        })) {
      results.run.notes.push_back(describe(addresses_for(backend_, options_.examination.settings)));
    }
    const std::string rerun = rerun_prefix(options_);
    for (CheckResult& check : results.checks) {
      check.rerun = rerun + check.info.id;
      check.next_step = check.verdict == Verdict::error ? remedy_for(check.cause, check.next_step)
                                                        : check.next_step;
    }
    for (const Scenario& scenario : catalogue_.scenarios()) {
      if (!std::ranges::binary_search(share, &scenario)) {
        results.left_out.push_back(scenario.info);
      }
    }
    results.run.duration =
        std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_);
    add_findings(results, configuration, knowledge_);
    gatekeeper_.judge(results);
    return results;
  }

  int run_and_publish() {
    gatekeeper_.prepare(options_.out, run_title({.run = {.label = options_.label},
                                                 .backend = {.name = backend_.name}}));
    return gatekeeper_.publish(run(), options_.out);
  }

 private:
  Clock::time_point started_ = Clock::now();
  const RunOptions& options_;
  Catalogue catalogue_;
  std::vector<const Scenario*> chosen_;
  Backend backend_;
  findings::Knowledge knowledge_;
  Gatekeeper gatekeeper_;
};

}  // namespace

std::vector<CheckInfo> infos_of(const Catalogue& catalogue) {
  std::vector<CheckInfo> infos;
  std::ranges::transform(catalogue.scenarios(), std::back_inserter(infos), &Scenario::info);
  return infos;
}

Backend chosen_backend(const RunOptions& options) {
  return options.wrap ? wrap_command(*options.wrap)
                      : find_backend(options.backend, shipped_data("backends"),
                                     options.examination.settings.backend_settings);
}

Results run_and_gate(const RunOptions& options) { return PreparedRun(options).run(); }

int run_command(const RunOptions& options) { return PreparedRun(options).run_and_publish(); }

}  // namespace sandproof
