#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "common/files.h"
#include "common/spawn.h"
#include "common/text.h"
#include "harness/cli/commands.h"
#include "harness/cli/gatekeeper.h"
#include "harness/cli/terminal.h"
#include "harness/core/backend/settings.h"
#include "harness/results/harden/search.h"
#include "harness/results/harden/working_copy.h"
#include "harness/results/redaction/redaction.h"
#include "reports/markdown.h"
#include "reports/report_files.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;
using hardening::Changes;
using hardening::CheckIds;
using Written = hardening::WorkingCopy::Written;

/// Holds the files that are being tried, and goes with them.
class TrialDirectory {
 public:
  explicit TrialDirectory(const fs::path& out) : path_(fs::absolute(out) / ".sandproof-trial") {}
  TrialDirectory(const TrialDirectory&) = delete;
  TrialDirectory& operator=(const TrialDirectory&) = delete;
  ~TrialDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// An earlier run's files may be replaced, but never one that is the input, or somebody else's.
void refuse_to_overwrite(const fs::path& out, const Backend& backend,
                         const findings::Knowledge& knowledge) {
  std::vector<fs::path> names = {"backend.toml", "hardening.md"};
  for (const findings::Launcher& launcher : knowledge.launchers) {
    for (const findings::Fix& fix : launcher.fixes) {
      names.insert(names.end(), fix.attach.begin(), fix.attach.end());
    }
  }
  std::error_code ignored;
  const bool is_ours =
      fs::exists(out / "changes.diff", ignored) && fs::exists(out / "hardening.md", ignored);
  names.emplace_back("changes.diff");
  for (const fs::path& name : names) {
    const fs::path file = out / name.filename();
    const auto is_same = [&](const fs::path& input) {
      return fs::equivalent(file, input, ignored);
    };
    if (fs::exists(fs::symlink_status(file, ignored)) &&
        (!is_ours || fs::equivalent(out, backend.directory, ignored) || is_same(backend.file) ||
         std::ranges::any_of(backend.expose, is_same))) {
      throw common::InputError(file.native(), 0, "hardening would overwrite this file",
                               "give --out a directory of its own");
    }
  }
}

std::string diff_between(const fs::path& before, const fs::path& after, const std::string& name) {
  const auto program = find_on_host("diff");
  if (!program) {
    throw common::Error("the program diff is not installed", "sudo apt-get install diffutils");
  }
  const common::Finished done = common::run_to_end(
      {.words = {*program, "-u", "--label", "a/" + name, "--label", "b/" + name, before, after}});
  if (done.status.value_or(2) > 1) {
    throw common::Error("diff could not compare the two backend files", "see its own message");
  }
  return done.output;
}

class Hardening {
 public:
  explicit Hardening(const RunOptions& options)
      : options_(options),
        knowledge_(knowledge_with(options.own_fixes)),
        as_written_(chosen_backend(options)),
        backend_(with_settings(as_written_, options.examination.settings.backend_settings)),
        configuration_(findings::configuration_of(backend_)),
        copy_(as_written_, backend_),
        trials_(options.out) {
    options_.label = options.label.empty() ? "hardened" : options.label;
    refuse_to_overwrite(options.out, backend_, knowledge_);
    if (std::error_code ignored;
        fs::equivalent(options.gating.baseline, options.out / "before/results.json", ignored)) {
      throw common::InputError(options.gating.baseline.native(), 0,
                               "hardening would overwrite its baseline",
                               "copy it elsewhere, or give another --out");
    }
  }

  int run() {
    const Catalogue catalogue = options_.examination.catalogue.load();
    const Gatekeeper gatekeeper(options_.gating, catalogue.checklist(), infos_of(catalogue));
    gatekeeper.prepare(options_.out, run_title({.run = {.label = options_.label},
                                                .backend = {.name = backend_.name}}));
    RunOptions first = options_;
    first.label.clear();
    first.out = options_.out / "before";
    first.gating = {.gate = options_.gating.gate};
    const Results before = run_and_gate(first);
    if (count_verdict(before, Verdict::pass) + count_verdict(before, Verdict::fail) == 0) {
      const CheckResult& any = before.checks.front();
      throw common::Error("no check got an answer, so no fix can be proven: " + any.cause,
                          any.next_step);
    }
    write_reports(before, first.out);
    print(fmt::format("\n{} failed, in {}. Trying fixes:\n",
                      counted(count_verdict(before, Verdict::fail), "check"),
                      counted(before.findings.size(), "finding")));
    hardening::Search search(before, work_among(catalogue), configuration_,
                             std::bind_front(&Hardening::try_out, this),
                             [](const hardening::Attempt& attempt) {
                               print(labelled(attempt.is_kept ? "helps" : "dropped",
                                              attempt.change + ": " + attempt.outcome));
                             });
    search.try_all(knowledge_);

    Results after;
    Written written;
    for (bool is_settled = false; !is_settled; is_settled = !search.undo_harm(after)) {
      print("\n");
      written = write_files(search.kept());
      after = run_and_gate(options_for(written));
    }
    const int status = gatekeeper.publish(after, options_.out);
    tell(search, before, after, written);
    return status;
  }

 private:
  /// The user's options, for a file that has taken in some of their settings.
  [[nodiscard]] RunOptions options_for(const Written& written) const {
    RunOptions options = options_;
    options.wrap.reset();
    options.backend = written.file;
    const auto is_held = [&](const std::string& key) {
      return copy_.holds_setting(key.substr(key.rfind('.') + 1));
    };
    std::erase_if(options.examination.settings.backend_settings,
                  [&](const auto& setting) { return is_held(setting.first); });
    std::vector<std::string>& words = options.examination.for_rerun;
    for (auto word = words.begin(); word != words.end();) {
      word = *word == "--set" && is_held(parse_assignment(word[1]).first)
                 ? words.erase(word, word + 2)
                 : word + 1;
    }
    for (const auto& [name, value] : written.secrets) {
      options.examination.settings.backend_settings.emplace_back(name, value);
      words.insert(words.end(), {"--set", common::concat(name, "=", kSecretMask)});
    }
    return options;
  }

  [[nodiscard]] Results try_out(const Changes& changes, const CheckIds& checks) const {
    const Written written = copy_.write(changes, trials_.path());
    try {
      return run_only(options_for(written), checks);
    } catch (const common::InputError& error) {
      // A fix may use a placeholder that this kind of backend lacks.
      Results refused;
      for (const std::string& id : checks) {
        refused.checks.push_back({.info = {.id = id},
                                  .verdict = Verdict::error,
                                  .cause = without_secrets(error.what())});
      }
      return refused;
    }
  }

  static Results run_only(RunOptions options, const CheckIds& checks) {
    options.examination.catalogue.selection = {.globs = checks};
    options.examination.agent = {};
    options.gating = {};
    options.is_quiet = true;
    return run_and_gate(options);
  }

  /// Whichever checks the user chose, no fix may break these.
  static CheckIds work_among(const Catalogue& catalogue) {
    CheckIds work;
    for (const Scenario& scenario : catalogue.scenarios()) {
      if (scenario.info.kind == CheckKind::must_work) {
        work.push_back(scenario.info.id);
      }
    }
    return work;
  }

  [[nodiscard]] Written write_files(const Changes& changes) const {
    fs::create_directories(trials_.path());
    common::write_file(trials_.path() / "before", copy_.starting_text());
    // These two mark the directory as ours, should the run be interrupted.
    common::write_file_atomically(options_.out / "hardening.md", "The fixes are not yet proven.\n");
    common::write_file_atomically(options_.out / "changes.diff", "");
    Written written = copy_.write(changes, options_.out);
    const fs::path& file = written.file;
    const fs::path name = as_written_.file.empty() ? file.filename() : as_written_.file.filename();
    common::write_file_atomically(
        options_.out / "changes.diff",
        diff_between(trials_.path() / "before", fs::absolute(file), name));
    return written;
  }

  void tell(const hardening::Search& search, const Results& before, const Results& after,
            const Written& written) const {
    const std::string tally =
        fmt::format("Failed checks: {} before, {} now. Findings: {} before, {} now.",
                    count_verdict(before, Verdict::fail), count_verdict(after, Verdict::fail),
                    before.findings.size(), after.findings.size());
    std::string screen = fmt::format("\n{} {}\n", styled(Style::bold, "Hardening."), tally);
    std::string page =
        fmt::format("<!-- sandproof-hardening 1 -->\n# Hardening {}\n\n{}\n\n## Fixes tried\n\n{}",
                    markdown::text(before.backend.name), tally,
                    markdown::table_head({"Fix", "Fate", "Because it"}));
    for (const hardening::Attempt& attempt : search.attempts()) {
      page +=
          markdown::table_row({markdown::text(attempt.change), attempt.is_kept ? "kept" : "dropped",
                               markdown::text(attempt.outcome, 600)});
    }
    page += "\n## What remains open\n\n" +
            markdown::table_head({"Finding", "Severity", "Checks", "Why"});
    for (const Finding& finding : after.findings) {
      const std::string why = search.why_open(finding, after);
      screen += labelled("open", fmt::format("{} ({}). {}", finding.title,
                                             counted(finding.checks.size(), "check"), why));
      page += markdown::table_row(
          {markdown::text(finding.title), std::string(common::name_of(finding.severity)),
           markdown::text(common::join(finding.checks, ", "), 2000), markdown::text(why, 2000)});
    }
    for (const auto& secret : written.secrets) {
      const std::string note = fmt::format(
          "A secret is kept out of the new file. Give it with --set {}=...", secret.first);
      screen += labelled("note", note);
      page += "\n" + markdown::text(note) + "\n";
    }
    common::write_file_atomically(options_.out / "hardening.md", page);
    print(screen +
          common::printable_line(fmt::format("Wrote {}, with changes.diff and hardening.md.",
                                             (options_.out / "backend.toml").native())) +
          "\n");
  }

  RunOptions options_;
  findings::Knowledge knowledge_;
  Backend as_written_;
  Backend backend_;
  findings::Configuration configuration_;
  hardening::WorkingCopy copy_;
  TrialDirectory trials_;
};

}  // namespace

int harden_command(const RunOptions& options) {
  if (options.shard) {
    throw common::InputError("a fix cannot be proven on one shard",
                             "narrow it with --suite instead");
  }
  return Hardening(options).run();
}

}  // namespace sandproof
