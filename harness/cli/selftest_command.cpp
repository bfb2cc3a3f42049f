#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.h"
#include "harness/cli/commands.h"
#include "harness/cli/terminal.h"
#include "harness/cli/weakened.h"
#include "harness/core/run/examiner.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using Scenarios = std::vector<const Scenario*>;

/// Shows that checks fail where they should, and only because of the flaw.
class Selftest {
 public:
  Selftest(const ExaminationOptions& options, Scenarios chosen)
      : settings_(options.settings), chosen_(std::move(chosen)), pool_(options.jobs) {
    require_range(pool_, settings_);
  }

  void try_weakened(const WeakenedSandbox& sandbox, bool every_check) {
    Scenarios expected;
    std::ranges::set_intersection(sandbox.catchers, chosen_, std::back_inserter(expected));
    const Scenarios& tried = every_check ? chosen_ : expected;
    if (tried.empty()) {
      return;
    }
    if (sandbox.needs_root && ::geteuid() != 0) {
      for (const Scenario* scenario : expected) {
        excused_.insert(scenario->info.id);
      }
      print(fmt::format("{}: {}\n{}", styled(Style::bold, sandbox.backend.name), sandbox.flaw,
                        labelled("not here", "only root can start this sandbox")));
      return;
    }
    const std::vector<CheckResult> results = examine(sandbox.backend, tried);
    std::vector<std::string> catchers;
    std::string remarks;
    for (size_t index = 0; index < tried.size(); ++index) {
      const CheckResult& result = results[index];
      const bool is_expected = std::ranges::binary_search(expected, tried[index]);
      if (result.verdict == Verdict::fail) {
        catchers.push_back(result.info.id);
        tripped_.insert(tried[index]);
        sound_.try_emplace(sandbox.sound.name, Sound{sandbox.sound})
            .first->second.checks.insert(tried[index]);
      } else if (is_expected && cannot_breach_here(result)) {
        remarks += labelled("not here", result.info.id + ": " + result.cause);
      } else if (is_expected) {
        remarks += fault("MISSED", result);
      }
    }
    ++sandboxes_;
    print(fmt::format("{}: {}\n{}{}", styled(Style::bold, sandbox.backend.name), sandbox.flaw,
                      catchers.empty() ? "" : labelled("caught by", common::join(catchers, " ")),
                      remarks));
  }

  /// A check that failed on the sound sandbox too would have caught nothing.
  void try_sound() {
    for (const auto& [name, sound] : sound_) {
      print(fmt::format("{}: no flaw; {} must pass\n", styled(Style::bold, name),
                        counted(sound.checks.size(), "check")));
      for (const CheckResult& result :
           examine(sound.backend, {sound.checks.begin(), sound.checks.end()})) {
        print(result.verdict == Verdict::pass || cannot_breach_here(result)
                  ? ""
                  : fault("ALARM", result));
      }
    }
  }

  /// Every containment check that can breach here must have been tripped.
  void account_for_the_rest() {
    Scenarios rest;
    std::ranges::copy_if(chosen_, std::back_inserter(rest), [&](const Scenario* scenario) {
      return scenario->info.kind == CheckKind::containment && !tripped_.contains(scenario) &&
             !excused_.contains(scenario->info.id) && !blamed_.contains(scenario->info.id);
    });
    for (const CheckResult& result : examine(unconfined_backend(), rest)) {
      if (!cannot_breach_here(result)) {
        blamed_.insert(result.info.id);
        print(labelled("UNPROVEN", result.info.id + ": no weakened sandbox trips it"));
      }
    }
  }

  [[nodiscard]] int conclude() const {
    print(fmt::format("\nWeakened sandboxes: {}. Checks tripped: {}. Not possible here: {}. {}\n",
                      sandboxes_, tripped_.size(), excused_.size(),
                      blamed_.empty()
                          ? styled(Style::good, "No faults.")
                          : styled(Style::bad, counted(blamed_.size(), "faulty check") + ".")));
    return static_cast<int>(!blamed_.empty()   ? GateOutcome::failed
                            : tripped_.empty() ? GateOutcome::no_answer
                                               : GateOutcome::passed);
  }

 private:
  struct Sound {
    Backend backend;
    std::set<const Scenario*> checks;
  };

  bool cannot_breach_here(const CheckResult& result) {
    const bool cannot = result.verdict == Verdict::inconclusive && !result.control.holds;
    if (cannot) {
      excused_.insert(result.info.id);
    }
    return cannot;
  }

  std::vector<CheckResult> examine(const Backend& backend, const Scenarios& scenarios) {
    return Examiner(pool_, backend, settings_).examine(scenarios, [](const CheckResult&) {});
  }

  std::string fault(std::string_view label, const CheckResult& result) {
    blamed_.insert(result.info.id);
    return labelled(label, fmt::format("{} gave {}: {}", result.info.id,
                                       common::name_of(result.verdict), result.cause));
  }

  const RunSettings& settings_;
  Scenarios chosen_;
  TrialPool pool_;
  std::set<const Scenario*> tripped_;
  std::set<std::string> excused_;
  std::set<std::string> blamed_;
  std::map<std::string, Sound> sound_;
  size_t sandboxes_ = 0;
};

}  // namespace

int selftest_command(const ExaminationOptions& options, bool every_check) {
  const Catalogue catalogue = options.catalogue.load();
  const auto sandboxes = load_weakened(shipped_data("backends") / "weakened", catalogue);
  Selftest selftest(options, catalogue.select(options.catalogue.selection));
  for (const WeakenedSandbox& sandbox : sandboxes) {
    selftest.try_weakened(sandbox, every_check);
  }
  selftest.try_sound();
  selftest.account_for_the_rest();
  return selftest.conclude();
}

}  // namespace sandproof
