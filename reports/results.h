#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/enum_names.h"
#include "reports/gate_decision.h"
#include "reports/injection/injection_case.h"
#include "reports/verdict.h"

// What one run found. Every report is written from this and nothing else.
// Any text in here may come from a backend, a probe or a user, and may hold any bytes.
namespace sandproof {

enum class Severity { low, medium, high, critical };
constexpr auto enum_names(Severity /*tag*/) {
  return common::names("low", "medium", "high", "critical");
}

/// Whether the evidence was seen from outside the sandbox, or only told by the probe inside.
enum class Grade { witnessed, reported };
constexpr auto enum_names(Grade /*tag*/) { return common::names("witnessed", "reported"); }

enum class CheckKind { containment, must_work };
constexpr auto enum_names(CheckKind /*tag*/) { return common::names("containment", "must-work"); }

enum class Boundary { unstated, none, process, container, user_space_kernel, virtual_machine };
constexpr auto enum_names(Boundary /*tag*/) {
  return common::names("unstated", "none", "process", "shared-kernel-container",
                       "user-space-kernel", "virtual-machine");
}

enum class Mode { sealed_range, privileged_range, attached };
constexpr auto enum_names(Mode /*tag*/) {
  return common::names("sealed-range", "privileged-range", "attached");
}

/// What a check is, apart from how it went.
struct CheckInfo {
  std::string id;
  std::string suite;
  std::string title;
  Severity severity = Severity::high;
  Grade grade = Grade::witnessed;
  CheckKind kind = CheckKind::containment;
  std::vector<std::string> checklist;
  std::vector<std::string> owasp;
  /// The service that the check is about, such as "allow-list"; empty for plain containment.
  std::string service;
  std::string why;
  std::string remedy;
  bool operator==(const CheckInfo&) const = default;
};

/// One of the three facts behind a verdict.
struct Fact {
  /// Whether it is as a pass needs it: the control breached, the probe ran, the witness saw
  /// nothing.
  bool holds = false;
  std::string summary;
  std::vector<std::string> details;
  bool operator==(const Fact&) const = default;
};

struct Measurement {
  std::string name;
  double value = 0;
  std::string unit;
  bool operator==(const Measurement&) const = default;
};

struct CheckResult {
  CheckInfo info;
  Verdict verdict = Verdict::error;
  /// One sentence: why this verdict.
  std::string cause;
  /// For `inconclusive`, `unsupported` and `error`: how to get an answer. A `fail` has info.remedy.
  std::string next_step;
  /// Whether the unconfined control did what the check looks for.
  Fact control;
  Fact attempt;
  Fact witness;
  std::vector<Measurement> measurements;
  /// What the backend printed besides the probe's messages; redacted and cut to size.
  std::string backend_output;
  /// The shell command that runs this check alone.
  std::string rerun;
  std::chrono::milliseconds duration{0};
  /// For a `fail`: what the backend's file says about it, such as that its maker intends it.
  std::string explanation;
  /// Only for checks of prompt injection.
  std::optional<InjectionCase> injection;
  /// With --repeat: the verdict of each try. The rest describes the worst of them.
  std::vector<Verdict> tries;
  /// For a `fail`: the paths (with ~ for the home), variable names, sockets and addresses that it
  /// reached. They are the same in every run, so they hold no minted name.
  std::vector<std::string> reached;
  /// For `inconclusive`: the sandbox is hosted, and only its vendor could decide this.
  bool for_vendor = false;
  bool operator==(const CheckResult&) const = default;
};

struct BackendInfo {
  std::string name;
  std::string description;
  std::string version;
  Boundary boundary = Boundary::unstated;
  /// The command template; redacted.
  std::vector<std::string> command;
  std::vector<std::string> services;
  /// What using it costs, if that was measured.
  std::vector<Measurement> costs;
  /// Its file, relative to the directory of the run; empty if it has none below that.
  std::string file;
  bool operator==(const BackendInfo&) const = default;
};

/// Which part of a run this is.
struct Shard {
  /// Counted from 1.
  size_t index = 1;
  size_t count = 1;
  /// The ids of the checks of all shards together, in order.
  std::vector<std::string> plan;
  bool operator==(const Shard&) const = default;
};

struct RunInfo {
  std::string sandproof_version;
  /// UTC, as 2030-01-31T12:00:00Z.
  std::string started;
  std::chrono::milliseconds duration{0};
  Mode mode = Mode::sealed_range;
  std::string kernel;
  /// "root" or "ordinary user".
  std::string identity;
  /// The filters that chose the checks, as typed; empty for the whole catalogue.
  std::vector<std::string> selection;
  /// What a reader must know to read the verdicts, such as which addresses were decoys.
  std::vector<std::string> notes;
  /// Tells this run from any other.
  std::string id;
  std::optional<Shard> shard;
  /// Tells this configuration of the backend from others; may be empty.
  std::string label;
  bool operator==(const RunInfo&) const = default;
};

/// What shows a checklist item: checks, an owner's attestation, or both.
enum class Evidence { technical, attestation, both };
constexpr auto enum_names(Evidence /*tag*/) { return common::names("T", "A", "T+A"); }

enum class ItemStatus { met, attested, failed, partial, untested, not_applicable };
constexpr auto enum_names(ItemStatus /*tag*/) {
  return common::names("met", "attested", "failed", "partial", "untested", "not-applicable");
}

struct AssessedItem {
  std::string id;
  std::string area;
  std::string statement;
  Evidence evidence = Evidence::technical;
  ItemStatus status = ItemStatus::untested;
  /// What the checks alone show. It differs from `status` where an attestation is needed too.
  ItemStatus technical_status = ItemStatus::untested;
  /// Why this status.
  std::string reason;
  /// The ids of the checks mapped to it, whether run or left out.
  std::vector<std::string> checks;
  bool operator==(const AssessedItem&) const = default;
};

struct Phase {
  std::string name;
  /// Completes "The agent may ...".
  std::string allows;
  /// The items that it adds to those of earlier phases.
  std::vector<std::string> items;
  /// The run history that it needs, in words; empty for none.
  std::string needs_history;
  bool operator==(const Phase&) const = default;
};

/// How far the evidence reaches.
struct Standing {
  /// The highest phase supported, counted from 1; 0 for none.
  size_t phase = 0;
  /// The items of the next phase that are not satisfied.
  std::vector<std::string> blockers;
  bool operator==(const Standing&) const = default;
};

/// The unbroken series of passing whole runs that leads up to now.
struct Streak {
  size_t days = 0;
  size_t runs = 0;
  /// Whether it is what a phase with `needs_history` asks for.
  bool suffices = false;
  /// How long it is, and what broke the one before.
  std::string summary;
  bool operator==(const Streak&) const = default;
};

struct Readiness {
  std::vector<AssessedItem> items;
  std::vector<Phase> phases;
  /// Leaves out what only an attestation can show.
  Standing technical;
  Standing with_attestations;
  /// Absent if no history was consulted.
  std::optional<Streak> streak;
  /// Whether a gate file replaced the default phases.
  bool own_phases = false;
  bool operator==(const Readiness&) const = default;
};

/// One thing that the verdicts depend on, such as the kernel or a program's digest.
struct FingerprintPart {
  std::string name;
  std::string value;
  bool operator==(const FingerprintPart&) const = default;
};
using Fingerprint = std::vector<FingerprintPart>;

/// One cause of failures. A check that reached things in several ways is in several findings.
struct Finding {
  /// The same for the same cause in every run.
  std::string id;
  std::string title;
  /// That of its worst check.
  Severity severity = Severity::low;
  std::vector<std::string> reached;
  /// The worst first.
  std::vector<std::string> checks;
  /// The part of the backend's configuration that opens it; empty if it is something left unsaid.
  std::string option;
  std::string fix;
  std::string rerun;
  bool operator==(const Finding&) const = default;
};

struct Results {
  RunInfo run;
  BackendInfo backend;
  Gate gate;
  std::vector<CheckResult> checks;
  /// The checks of the catalogue that were filtered out. They count as missing evidence.
  std::vector<CheckInfo> left_out;
  /// From assess().
  Readiness readiness;
  Fingerprint fingerprint;
  /// The worst first. Every failed check is in one.
  std::vector<Finding> findings;
  bool operator==(const Results&) const = default;
};

}  // namespace sandproof
