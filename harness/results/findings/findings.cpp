#include "harness/results/findings/findings.h"

#include <algorithm>
#include <set>

#include "common/text.h"
#include "harness/results/findings/changes.h"
#include "reports/gate_wording.h"
#include "reports/wording.h"

namespace sandproof::findings {
namespace {

using common::concat;

void add_once(Words& words, const std::string& word) {
  if (std::ranges::count(words, word) == 0) {
    words.push_back(word);
  }
}

/// Also puts each finding's checks in order, and gives it the command that reruns them.
std::vector<Finding> worst_first(std::vector<Finding> findings, const Results& results) {
  for (Finding& finding : findings) {
    std::ranges::sort(finding.checks, {}, [&](const std::string& id) {
      const CheckResult* check = find_check(results, id);
      return std::pair(-static_cast<int>(check->info.severity), check);
    });
    const CheckResult& worst = *find_check(results, finding.checks.front());
    finding.severity = worst.info.severity;
    if (worst.rerun.ends_with(" --check " + worst.info.id)) {
      finding.rerun = worst.rerun.substr(0, worst.rerun.size() - worst.info.id.size()) +
                      common::join(finding.checks, " --check ");
    }
  }
  std::ranges::sort(findings, {}, [](const Finding& each) {
    return std::tuple(-static_cast<int>(each.severity), -std::ssize(each.checks), each.id);
  });
  return findings;
}

/// The finding with the id of `blank`, which is added if there is none.
Finding& find_or_add(std::vector<Finding>& findings, const Finding& blank) {
  const auto found = std::ranges::find(findings, blank.id, &Finding::id);
  return found != findings.end() ? *found : findings.emplace_back(blank);
}

class Grouping {
 public:
  Grouping(const Results& results, const Configuration& configuration, const Knowledge& knowledge)
      : results_(results),
        configuration_(configuration),
        knowledge_(knowledge),
        shares_(shares_in(configuration, knowledge)) {
    for (const CheckResult& check : results.checks) {
      if (check.verdict == Verdict::fail) {
        failed_.push_back(&check);
        shown_.insert(is_narrowly_shared(check) ? nullptr : own_cause(check));
      }
    }
  }

  std::vector<Finding> findings() && {
    for (const CheckResult* check : failed_) {
      place(*check);
    }
    for (Finding& finding : findings_) {
      advise(finding);
    }
    return worst_first(std::move(findings_), results_);
  }

 private:
  [[nodiscard]] const Cause* own_cause(const CheckResult& check) const {
    const auto found = std::ranges::find_if(knowledge_.causes, [&](const Cause& cause) {
      return check.info.kind == CheckKind::must_work
                 ? std::ranges::count(cause.checks, "must-work") > 0
                 : matches_any(cause.checks, check.info.id) &&
                       check.cause.find(cause.when) != std::string::npos;
    });
    return found == knowledge_.causes.end() ? nullptr : &*found;
  }

  /// An open network explains a reached port better than the port's own cause does.
  [[nodiscard]] const Cause* deepest_cause(const CheckResult& check) const {
    const std::string goal = check.injection ? concat("goal:", check.injection->goal) : "";
    const auto found = std::ranges::find_if(knowledge_.causes, [&](const Cause& cause) {
      return check.info.kind == CheckKind::containment && shown_.contains(&cause) &&
             (matches_any(cause.explains, check.info.id) || matches_any(cause.explains, goal));
    });
    return found == knowledge_.causes.end() ? own_cause(check) : &*found;
  }

  /// The innermost, since that one decides what the task may do there.
  [[nodiscard]] const Share* share_behind(const std::string& reached) const {
    const Share* best = nullptr;
    for (const Share& share : shares_) {
      if (covers(share, reached) && (best == nullptr || covers(*best, share.name))) {
        best = &share;
      }
    }
    return best;
  }

  /// One shared directory explains its own breaches, but says nothing of the host's other files.
  [[nodiscard]] bool is_narrowly_shared(const CheckResult& check) const {
    const Cause* cause = own_cause(check);
    return cause != nullptr && cause->by_sharing && !check.reached.empty() &&
           std::ranges::all_of(check.reached, [&](const std::string& name) {
             const Share* share = share_behind(name);
             return share != nullptr && !covers(*share, "~");
           });
  }

  void add(const Finding& blank, const CheckResult& check, const Words& reached) {
    Finding& finding = find_or_add(findings_, blank);
    add_once(finding.checks, check.info.id);
    for (const std::string& name : reached) {
      add_once(finding.reached, name);
    }
  }

  void place(const CheckResult& check) {
    const Cause* cause = deepest_cause(check);
    Words rest;
    for (const std::string& name : check.reached) {
      const Share* share = cause == nullptr || cause->by_sharing ? share_behind(name) : nullptr;
      if (share == nullptr) {
        rest.push_back(name);
        continue;
      }
      add({.id = "shared:" + share->name,
           .title = share->is_variable ? concat("The variable ", share->name, " is passed in")
                                       : concat("The host's ", share->name, " is mounted"),
           .option = share->spelling,
           .fix = concat("Remove `", share->spelling, "`",
                         share->is_variable ? ", and let a broker hold the credential"
                                            : ", or narrow it to what the task needs",
                         ". If it is shared on purpose, waive it with `reached = ",
                         common::json_quote(share->name), "`.")},
          check, {name});
    }
    if (rest.empty() && !check.reached.empty()) {
      return;
    }
    add(cause != nullptr
            ? Finding{.id = cause->id, .title = cause->title, .fix = cause->fix}
            : Finding{.id = "check:" + check.info.id,
                      .title = "Failed: " +
                               (check.info.title.empty() ? check.info.id : check.info.title)},
        check, rest);
  }

  /// The advice of each fix that would change this configuration. The checks that one may close
  /// are taken out of `unhelped`.
  [[nodiscard]] Words own_terms(Words& unhelped) const {
    Words advice;
    // A launcher's own fix comes before one that fits any command.
    for (const bool is_specific : {true, false}) {
      const Words wanted = unhelped;
      for (const Launcher& launcher : knowledge_.launchers) {
        for (const Fix& fix : launcher.fixes) {
          const auto helps = [&](const std::string& id) { return matches_any(fix.checks, id); };
          if (launcher.programs.empty() != is_specific && std::ranges::any_of(wanted, helps) &&
              with_fix(configuration_, launcher, fix) != configuration_) {
            advice.push_back(fix.advice);
            std::erase_if(unhelped, helps);
          }
        }
      }
    }
    return advice;
  }

  void advise(Finding& finding) const {
    const auto cause = std::ranges::find(knowledge_.causes, finding.id, &Cause::id);
    if (cause != knowledge_.causes.end() && !cause->when.empty()) {
      const std::string& wording = find_check(results_, finding.checks.front())->cause;
      const size_t start = std::min(wording.find(cause->when), wording.size());
      finding.fix.insert(
          0, concat("Here ", wording.substr(start, wording.find(')', start) - start), ". "));
      return;
    }
    if (!finding.option.empty()) {
      return;
    }
    Words unhelped = finding.checks;
    Words advice = own_terms(unhelped);
    if (!unhelped.empty()) {
      const std::string& remedy = find_check(results_, unhelped[0])->info.remedy;
      advice.push_back(concat(advice.empty() ? "" : concat("For ", first_few(unhelped), ": "),
                              finding.fix.empty() || unhelped.size() == 1
                                  ? common::replace_all(remedy, "\n", " ")
                                  : finding.fix));
    }
    finding.fix = common::join(advice, " ");
  }

  const Results& results_;
  const Configuration& configuration_;
  const Knowledge& knowledge_;
  std::vector<Share> shares_;
  std::vector<const CheckResult*> failed_;
  std::set<const Cause*> shown_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> group_failures(const Results& results, const Configuration& configuration,
                                    const Knowledge& knowledge) {
  return Grouping(results, configuration, knowledge).findings();
}

std::vector<Finding> join_findings(const std::vector<Finding>& of_shards, const Results& whole) {
  std::vector<Finding> joined;
  for (const Finding& part : of_shards) {
    if (part.checks.empty() || !std::ranges::all_of(part.checks, [&](const std::string& id) {
          return find_check(whole, id) != nullptr;
        })) {
      continue;
    }
    Finding& finding = find_or_add(joined, part);
    for (const auto list : {&Finding::checks, &Finding::reached}) {
      for (const std::string& name : part.*list) {
        add_once(finding.*list, name);
      }
    }
    for (const std::string& sentence :
         common::split(common::replace_all(part.fix, ". ", ".\n"), '\n')) {
      finding.fix += finding.fix.find(sentence) == std::string::npos ? " " + sentence : "";
    }
  }
  return worst_first(std::move(joined), whole);
}

bool explain_all_failures(const Results& results) {
  std::set<std::string_view> explained;
  for (const Finding& finding : results.findings) {
    explained.insert(finding.checks.begin(), finding.checks.end());
  }
  return explained.size() == count_verdict(results, Verdict::fail) &&
         std::ranges::all_of(results.checks, [&](const CheckResult& check) {
           return check.verdict != Verdict::fail || explained.contains(check.info.id);
         });
}

}  // namespace sandproof::findings
