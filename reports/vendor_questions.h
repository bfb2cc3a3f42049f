#pragma once

#include <string>
#include <vector>

#include "reports/results.h"

// What a run against a hosted sandbox leaves for its vendor to show.
namespace sandproof {

inline constexpr const char* kQuestionsFile = "questions.md";

inline bool is_for_vendor(const CheckResult& check) {
  return check.for_vendor && check.verdict == Verdict::inconclusive;
}

/// The worst first.
std::vector<const CheckResult*> vendor_questions(const Results& results);

/// A page to send to the vendor.
std::string to_questions_text(const Results& results);

}  // namespace sandproof
