#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/enum_names.h"
#include "reports/verdict.h"

// What the gate made of a run, and why. Part of the results; dates are UTC, as 2030-01-31.
namespace sandproof {

/// The first three are the exit codes of `sandproof`. A shard never passes for the whole run.
enum class GateOutcome { passed = 0, failed = 1, no_answer = 3, shard_passed = 4 };
constexpr std::string_view outcome_name(GateOutcome outcome) {
  if (outcome == GateOutcome::no_answer || outcome == GateOutcome::shard_passed) {
    return outcome == GateOutcome::no_answer ? "no-answer" : "shard-passed";
  }
  return outcome == GateOutcome::passed ? "passed" : "failed";
}
constexpr int exit_code(GateOutcome outcome) {
  return outcome == GateOutcome::shard_passed ? 0 : static_cast<int>(outcome);
}

enum class GateTopic { check, requirement, history, waiver, run };
constexpr auto enum_names(GateTopic /*tag*/) {
  return common::names("check", "requirement", "history", "waiver", "run");
}

enum class GateEffect { blocks, no_answer, waived, baselined, tolerated };
constexpr auto enum_names(GateEffect /*tag*/) {
  return common::names("blocks", "no-answer", "waived", "baselined", "tolerated");
}
constexpr bool is_excused(GateEffect effect) {
  return effect != GateEffect::blocks && effect != GateEffect::no_answer;
}

/// Something that stands against the gate, or would if it were not excused.
struct GateRuling {
  GateTopic topic = GateTopic::check;
  /// A check's id, or such as "phase 2".
  std::string subject;
  GateEffect effect = GateEffect::blocks;
  std::string reason;
  bool operator==(const GateRuling&) const = default;
};

/// How a waiver or an attestation stands. Only the first two have any effect.
enum class Validity { current, expiring, expired, unneeded, not_run, postdated };
constexpr auto enum_names(Validity /*tag*/) {
  return common::names("current", "expiring", "expired", "unneeded", "not-run", "postdated");
}
constexpr bool is_in_force(Validity state) {
  return state == Validity::current || state == Validity::expiring;
}

struct Waiver {
  /// Empty for any check; then `reached` is not.
  std::string check;
  /// The one verdict that it excuses.
  Verdict verdict = Verdict::fail;
  std::string owner;
  std::string reason;
  /// The last day on which it holds.
  std::string expires;
  Validity state = Validity::expired;
  /// The one path, variable or address that it excuses; empty for all that the check reaches.
  std::string reached;
  bool operator==(const Waiver&) const = default;
};

struct Attestation {
  std::string item;
  std::string owner;
  std::string date;
  std::string expires;
  std::string link;
  std::string note;
  Validity state = Validity::expired;
  bool operator==(const Attestation&) const = default;
};

enum class CheckChangeKind { regressed, new_failure, fixed, still_failing, other, not_compared };
constexpr auto enum_names(CheckChangeKind /*tag*/) {
  return common::names("regressed", "new-failure", "fixed", "still-failing", "other",
                       "not-compared");
}

struct CheckChange {
  std::string check;
  CheckChangeKind kind = CheckChangeKind::other;
  /// Absent where the check did not run.
  std::optional<Verdict> before;
  std::optional<Verdict> after;
  /// For a check that failed in both: what it reached now and not then.
  std::vector<std::string> further;
  bool operator==(const CheckChange&) const = default;
};

/// A part of the fingerprint that differs; a side that lacks it is empty.
struct SetupChange {
  std::string name;
  std::string before;
  std::string after;
  bool operator==(const SetupChange&) const = default;
};

struct BaselineComparison {
  std::string backend;
  std::string started;
  /// The worst first.
  std::vector<CheckChange> checks;
  /// How many kept their verdict, including those still failing.
  size_t unchanged = 0;
  std::vector<SetupChange> setup;
  bool operator==(const BaselineComparison&) const = default;
};

struct Gate {
  GateOutcome outcome = GateOutcome::no_answer;
  /// A sentence or two.
  std::string reason;
  /// The outcome follows from these alone.
  std::vector<GateRuling> rulings;
  /// The gate file, if there was one; the day on which it was applied; what it asks, in words.
  std::string file;
  std::string judged;
  std::vector<std::string> terms;
  std::vector<Waiver> waivers;
  std::vector<Attestation> attestations;
  std::optional<BaselineComparison> baseline;
  bool operator==(const Gate&) const = default;
};

}  // namespace sandproof
