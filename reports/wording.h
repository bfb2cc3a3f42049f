#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "reports/results.h"

// Counts and phrases that several reports share. What they return is not yet escaped.
namespace sandproof {

inline constexpr std::array kMostSevereFirst = {Severity::critical, Severity::high,
                                                Severity::medium, Severity::low};

/// "podman", or with a label "podman (no network)".
std::string run_title(const Results& results);
/// What a reader must know before trusting this backend's passes; empty for most.
std::string_view home_advantage(const BackendInfo& backend);
/// Whether `name` is `root`, or a path below it.
bool lies_within(std::string_view name, std::string_view root);

size_t count_verdict(const Results& results, Verdict verdict);
/// The ids of the failed checks of one kind, the most severe first.
std::vector<std::string> failed_checks(const Results& results, CheckKind kind);
/// Null if there is none with this id.
const AssessedItem* find_item(const Readiness& readiness, std::string_view id);
/// The phase after the one supported; null if that is the last.
const Phase* next_phase(const Readiness& readiness, const Standing& standing);
/// Whether the phase needs a run history that is not there.
bool lacks_history(const Readiness& readiness, const Phase& phase);
/// How far the history reaches, as a sentence.
std::string history_in_words(const Readiness& readiness);

/// "1 check", "2 checks".
std::string counted(size_t count, std::string_view noun);
/// "a, b, c and 4 more".
std::string first_few(const std::vector<std::string>& names, size_t shown = 3);
/// "2 (Draft)", or "none" for 0.
std::string phase_label(const Readiness& readiness, size_t phase);
/// "1.5 ms".
std::string measured_value(const Measurement& measurement);
/// "Shared-kernel container".
std::string_view boundary_in_words(Boundary boundary);
/// "Sealed range".
std::string_view mode_in_words(Mode mode);
/// "in a sealed range".
std::string_view mode_phrase(Mode mode);
/// "2030-01-31 12:00 UTC" for 2030-01-31T12:00:00Z; anything else stays as it is.
std::string time_in_words(const std::string& time);
/// How to mend a `fail`, or else how to get an answer.
const std::string& advice(const CheckResult& check);

}  // namespace sandproof
