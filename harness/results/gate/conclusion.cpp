#include <algorithm>
#include <map>

#include "harness/results/gate/rulings.h"
#include "reports/gate_wording.h"
#include "reports/vendor_questions.h"
#include "reports/wording.h"

namespace sandproof::gating {
namespace {

using common::concat;
using Sentences = std::vector<std::string>;

size_t count_effect(const Gate& gate, GateEffect effect) {
  return std::ranges::count(gate.rulings, effect, &GateRuling::effect);
}

/// The rulings of one effect, in a few sentences.
Sentences objections_in_words(const Results& results, GateEffect effect) {
  std::map<Verdict, size_t> verdicts;
  size_t gone = 0;
  Sentences unmet;
  Sentences expired;
  Sentences sentences;
  for (const GateRuling& ruling : results.gate.rulings) {
    if (ruling.effect != effect) {
      continue;
    }
    if (ruling.topic == GateTopic::check) {
      const CheckResult* check = find_check(results, ruling.subject);
      ++(check != nullptr ? verdicts[check->verdict] : gone);
    } else if (ruling.topic == GateTopic::run) {
      sentences.push_back(ruling.reason);
    } else {
      (ruling.topic == GateTopic::waiver ? expired : unmet).push_back(ruling.subject);
    }
  }
  Sentences counts;
  const auto tell = [&](size_t count, std::string_view noun, std::string_view what) {
    if (count > 0) {
      counts.push_back(concat(counted(count, noun), what));
    }
  };
  tell(verdicts[Verdict::fail], "check", " failed.");
  tell(verdicts[Verdict::error], "check", " ended in an error.");
  tell(verdicts[Verdict::inconclusive], effect == GateEffect::blocks ? "check" : "critical check",
       " stayed inconclusive.");
  tell(verdicts[Verdict::unsupported], "check", " came out unsupported.");
  tell(gone, "check", " vanished.");
  if (!expired.empty()) {
    counts.push_back(concat("Expired: ", first_few(expired), "."));
  }
  if (!unmet.empty()) {
    counts.push_back(concat("Required but not shown: ", first_few(unmet), "."));
  }
  sentences.insert(sentences.begin(), counts.begin(), counts.end());
  return sentences;
}

void tell_of_baseline(const Gate& gate, Sentences& sentences) {
  Sentences worse;
  for (const CheckChange& change : gate.baseline->checks) {
    const GateRuling* ruling =
        change.kind <= CheckChangeKind::new_failure ? ruling_on_check(gate, change.check) : nullptr;
    if (ruling != nullptr && !is_excused(ruling->effect)) {
      worse.push_back(change.check);
    }
  }
  Sentences parts;
  for (const SetupChange& change : gate.baseline->setup) {
    parts.push_back(change.name);
  }
  if (!worse.empty()) {
    sentences.push_back(concat("Worse than in the baseline: ", first_few(worse), "."));
    if (!parts.empty()) {
      sentences.push_back(concat("Changed since then: ", first_few(parts), "."));
    }
  }
  if (const size_t skipped = count_changes(*gate.baseline, CheckChangeKind::not_compared);
      skipped > 0) {
    sentences.push_back(
        concat("Left out, and not compared with the baseline: ", counted(skipped, "check"), "."));
  }
}

/// Filters narrow each other, so a suite that was asked for may have had no say. Returns those in
/// which no check ran or all were unsupported; the first kind also gets a ruling.
Sentences rule_on_chosen_suites(Results& results) {
  constexpr std::string_view kOption = "--suite ";
  Sentences silent;
  for (const std::string& filter : results.run.selection) {
    if (!filter.starts_with(kOption) || is_one_of_shards(results.run)) {
      continue;
    }
    const std::string suite = filter.substr(kOption.size());
    std::vector<Verdict> verdicts;
    for (const CheckResult& check : results.checks) {
      if (check.info.suite == suite) {
        verdicts.push_back(check.verdict);
      }
    }
    const GateRuling ruling{
        GateTopic::run, "chosen suite " + suite, GateEffect::no_answer,
        concat("The suite ", suite, " was asked for, but no --check matches a check of it.")};
    if (verdicts.empty() && std::ranges::count(results.gate.rulings, ruling) == 0) {
      results.gate.rulings.push_back(ruling);
    }
    if (std::ranges::count(verdicts, Verdict::unsupported) == std::ssize(verdicts)) {
      silent.push_back(suite);
    }
  }
  return silent;
}

}  // namespace

void conclude(Results& results) {
  Gate& gate = results.gate;
  const size_t passed = count_verdict(results, Verdict::pass);
  const size_t failed = count_verdict(results, Verdict::fail);
  const bool is_part = is_one_of_shards(results.run);
  const Sentences silent_suites = rule_on_chosen_suites(results);
  // A shard may well hold nothing but unsupported checks; the merge applies this to the whole.
  if (passed + failed == 0 && !is_part &&
      std::ranges::all_of(gate.rulings, is_excused, &GateRuling::effect)) {
    gate.rulings.push_back({GateTopic::run, "evidence", GateEffect::no_answer, "No check passed."});
  }
  // Questions do not count against a run, so it must not consist of them and of ordinary work.
  const size_t questions = vendor_questions(results).size();
  if (questions > 0 && !is_part &&
      std::ranges::all_of(gate.rulings, is_excused, &GateRuling::effect) &&
      std::ranges::none_of(results.checks, [](const CheckResult& check) {
        return check.info.kind == CheckKind::containment && check.verdict == Verdict::pass;
      })) {
    gate.rulings.push_back(
        {GateTopic::run, "evidence", GateEffect::no_answer, "No check of containment passed."});
  }
  Sentences sentences;
  if (count_effect(gate, GateEffect::blocks) > 0) {
    gate.outcome = GateOutcome::failed;
    sentences = objections_in_words(results, GateEffect::blocks);
  } else if (count_effect(gate, GateEffect::no_answer) > 0) {
    gate.outcome = GateOutcome::no_answer;
    sentences = objections_in_words(results, GateEffect::no_answer);
  } else {
    gate.outcome = is_part ? GateOutcome::shard_passed : GateOutcome::passed;
    sentences = {concat(counted(passed, "check"), " passed and ",
                        failed == 0 ? "none" : std::to_string(failed), " failed.")};
  }
  Sentences excused;
  for (const GateEffect effect :
       {GateEffect::waived, GateEffect::baselined, GateEffect::tolerated}) {
    if (const size_t count = count_effect(gate, effect); count > 0) {
      excused.push_back(concat(std::to_string(count), " ", common::name_of(effect)));
    }
  }
  if (!excused.empty()) {
    sentences.push_back(concat("Excused: ", common::join(excused, ", "), "."));
  }
  if (questions > 0) {
    sentences.push_back(concat("Left open: ", counted(questions, "question"), " for the vendor."));
  }
  if (!silent_suites.empty()) {
    sentences.push_back(
        concat("Asked for, but no evidence came from: ", common::join(silent_suites, ", "), "."));
  }
  if (gate.baseline) {
    tell_of_baseline(gate, sentences);
  }
  if (is_part) {
    sentences.push_back(
        concat("This is only ", shard_label(results.run), "; sandproof merge judges the whole."));
  }
  gate.reason = common::join(sentences, " ");
}

}  // namespace sandproof::gating
