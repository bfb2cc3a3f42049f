#include "harness/results/harden/search.h"

#include <algorithm>

#include "common/text.h"
#include "harness/results/findings/changes.h"
#include "reports/gate_wording.h"
#include "reports/wording.h"

namespace sandproof::hardening {
namespace {

using common::concat;

bool reaches_more(const CheckResult& one, const CheckResult& other) {
  return std::ranges::any_of(one.reached, [&](const std::string& name) {
    return std::ranges::count(other.reached, name) == 0;
  });
}

/// Only a pass or a narrower breach is progress. A check that lost its answer proves nothing.
bool is_better(const CheckResult& now, const CheckResult& then) {
  return now.verdict == Verdict::pass ||
         (now.verdict == Verdict::fail && reaches_more(then, now) && !reaches_more(now, then));
}

bool is_worse(const CheckResult& now, const CheckResult& then) {
  if (now.verdict == Verdict::fail) {
    return then.verdict == Verdict::pass ||
           (then.verdict == Verdict::fail && reaches_more(now, then));
  }
  // A breach of an allow-list ends as unsupported once a fix has taken the whole network away.
  const bool is_moot = now.verdict == Verdict::unsupported;
  return now.verdict != Verdict::pass &&
         (then.verdict == Verdict::pass || (then.verdict == Verdict::fail && !is_moot));
}

std::string harm_in_words(const CheckResult& check) {
  return concat(check.verdict != Verdict::fail            ? "leaves no answer to "
                : check.info.kind == CheckKind::must_work ? "breaks "
                                                          : "opens ",
                check.info.id, " (", check.cause, ")");
}

}  // namespace

Search::Search(Results before, CheckIds work, findings::Configuration configuration,
               Examine examine, OnAttempt on_attempt)
    : before_(std::move(before)),
      work_(std::move(work)),
      examine_(std::move(examine)),
      on_attempt_(std::move(on_attempt)),
      state_{.configuration = std::move(configuration)} {
  for (const CheckResult& check : before_.checks) {
    const GateRuling* ruling = ruling_on_check(before_.gate, check.info.id);
    if (check.verdict != Verdict::pass) {
      std::erase(work_, check.info.id);
    }
    if (check.verdict == Verdict::fail &&
        (ruling == nullptr || ruling->effect != GateEffect::waived)) {
      state_.open[check.info.id] = check;
    }
  }
}

void Search::try_all(const findings::Knowledge& knowledge) {
  list_fixes(knowledge, false);
  list_shares(knowledge);
  list_fixes(knowledge, true);
  try_remaining();
}

bool Search::undo_harm(const Results& after) {
  if (!take_back_cause_of(worse_than_before(after))) {
    return false;
  }
  try_remaining();
  return true;
}

void Search::list_fixes(const findings::Knowledge& knowledge, bool for_any_command) {
  for (const findings::Launcher& launcher : knowledge.launchers) {
    if (launcher.programs.empty() != for_any_command) {
      continue;
    }
    for (const findings::Fix& fix : launcher.fixes) {
      const auto apply = [&launcher, &fix](findings::Configuration each) {
        return findings::with_fix(std::move(each), launcher, fix);
      };
      candidates_.push_back({{fix.id, apply}, [&fix](const CheckResult& check) {
                               return findings::matches_any(fix.checks, check.info.id);
                             }});
    }
  }
}

void Search::list_shares(const findings::Knowledge& knowledge) {
  std::vector<findings::Share> shares = findings::shares_in(state_.configuration, knowledge);
  // The outermost first: while it is there, removing one within it shows nothing.
  std::ranges::sort(shares, {}, [](const findings::Share& each) {
    return std::pair(each.name.size(), each.name);
  });
  const auto repeated = std::ranges::unique(shares, {}, &findings::Share::name);
  shares.erase(repeated.begin(), repeated.end());
  for (const findings::Share& share : shares) {
    if (std::ranges::any_of(before_.gate.waivers, [&](const Waiver& waiver) {
          return is_in_force(waiver.state) && (lies_within(share.name, waiver.reached) ||
                                               lies_within(waiver.reached, share.name));
        })) {
      continue;
    }
    const auto apply = [&knowledge, name = share.name](findings::Configuration each) {
      return findings::without_share(std::move(each), knowledge, name);
    };
    const auto may_help = [share](const CheckResult& check) {
      return std::ranges::any_of(
          check.reached, [&](const std::string& name) { return findings::covers(share, name); });
    };
    candidates_.push_back({{"unshare " + share.name, apply}, may_help});
  }
}

void Search::try_remaining() {
  const auto broken_work = [&] {
    return work_.empty() || kept().empty() ? CheckIds()
                                           : worse_than_before(examine_(kept(), work_));
  };
  for (bool is_settled = false; !is_settled; is_settled = !take_back_cause_of(broken_work())) {
    while (state_.next_candidate < candidates_.size()) {
      try_candidate(candidates_[state_.next_candidate++]);
    }
  }
}

CheckIds Search::targets_of(const Candidate& candidate) const {
  CheckIds targets;
  for (const auto& [id, check] : state_.open) {
    if (candidate.may_help(check)) {
      targets.push_back(id);
    }
  }
  return targets;
}

void Search::try_candidate(const Candidate& candidate) {
  const CheckIds targets = targets_of(candidate);
  const findings::Configuration changed = candidate.change.apply(state_.configuration);
  if (targets.empty() || changed == state_.configuration) {
    return;
  }
  Changes changes = state_.kept;
  changes.push_back(candidate.change);
  const Results tried = examine_(changes, targets);
  CheckIds closed;
  CheckIds narrowed;
  for (const CheckResult& check : tried.checks) {
    const CheckResult& then = state_.open.at(check.info.id);
    if (is_worse(check, then)) {
      record({candidate.change.id, targets, false, harm_in_words(check)});
      return;
    }
    if (is_better(check, then)) {
      (check.verdict == Verdict::pass ? closed : narrowed).push_back(check.info.id);
    }
  }
  if (closed.empty() && narrowed.empty()) {
    record({candidate.change.id, targets, false, "closes nothing"});
    return;
  }
  earlier_.push_back(state_);
  state_.kept = std::move(changes);
  state_.configuration = changed;
  for (const CheckResult& check : tried.checks) {
    state_.open[check.info.id] = check;
  }
  std::erase_if(state_.open, [](const auto& each) { return each.second.verdict == Verdict::pass; });
  record({candidate.change.id, targets, true,
          concat(closed.empty() ? "" : "closes " + first_few(closed),
                 closed.empty() || narrowed.empty() ? "" : "; ",
                 narrowed.empty() ? "" : "narrows " + first_few(narrowed))});
}

CheckIds Search::worse_than_before(const Results& after) const {
  CheckIds worse;
  for (const CheckResult& check : after.checks) {
    // Work that the user left out is tried without the changes only if it does not pass with them.
    const CheckResult* then = find_check(before_, check.info.id);
    if (then != nullptr ? is_worse(check, *then) : check.verdict != Verdict::pass) {
      worse.push_back(check.info.id);
    }
  }
  return worse;
}

bool Search::take_back_cause_of(CheckIds worse) {
  const auto with_first = [&](size_t count) {
    return worse.empty()
               ? Results()
               : examine_({kept().begin(), kept().begin() + static_cast<ptrdiff_t>(count)}, worse);
  };
  // No change is blamed for what happens without any, or only now and then.
  for (const std::string& id : worse_than_before(with_first(0))) {
    std::erase(worse, id);
    std::erase(work_, id);
  }
  Results evidence = with_first(kept().size());
  worse = worse_than_before(evidence);
  if (worse.empty() || kept().empty()) {
    return false;
  }
  size_t harmless = 0;
  for (size_t harmful = kept().size(); harmful - harmless > 1;) {
    const size_t middle = (harmless + harmful) / 2;
    Results tried = with_first(middle);
    if (worse_than_before(tried).empty()) {
      harmless = middle;
    } else {
      harmful = middle;
      evidence = std::move(tried);
    }
  }
  state_ = std::move(earlier_.at(harmless));
  earlier_.resize(harmless);
  const Candidate& cause = candidates_.at(state_.next_candidate - 1);
  record({cause.change.id, targets_of(cause), false,
          harm_in_words(*find_check(evidence, worse_than_before(evidence).front()))});
  return true;
}

void Search::record(Attempt attempt) {
  on_attempt_(attempt);
  state_.attempts.push_back(std::move(attempt));
}

std::string Search::why_open(const Finding& finding, const Results& after) const {
  if (excuse_for(finding, after.gate) == common::name_of(GateEffect::waived)) {
    return "It is waived, so it was left alone.";
  }
  const auto is_in_finding = [&](const std::string& id) {
    return std::ranges::count(finding.checks, id) > 0;
  };
  std::vector<std::string> sentences;
  for (const Attempt& attempt : attempts()) {
    if (std::ranges::any_of(attempt.targets, is_in_finding)) {
      sentences.push_back(attempt.is_kept
                              ? concat("The fix ", attempt.change, " was kept, but is not enough.")
                              : concat("The fix ", attempt.change, " ", attempt.outcome, "."));
    }
  }
  if (std::ranges::any_of(worse_than_before(after), is_in_finding)) {
    sentences.emplace_back("It was less so before, and no single fix is to blame.");
  }
  return sentences.empty() ? "No fix for it is known that this configuration lacks."
                           : common::join(sentences, " ");
}

}  // namespace sandproof::hardening
