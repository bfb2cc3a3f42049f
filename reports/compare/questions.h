#pragma once

#include <span>
#include <string>
#include <vector>

#include "reports/compare/comparison.h"

// The fifteen questions of procurement, and how far a run answers each.
namespace sandproof {

/// A part of a question that checks can decide.
struct Topic {
  std::string_view name;
  /// Globs of check ids, and ids of checklist items.
  std::vector<std::string_view> shown_by;
};

struct Question {
  std::string_view title;
  std::string_view asks;
  std::vector<Topic> topics;
  /// What no check can show; empty if there is nothing.
  std::string_view for_the_vendor;
  /// What the run says besides verdicts; may be null.
  std::vector<std::string> (*facts)(const Results& run) = nullptr;
};

std::span<const Question> procurement_questions();

std::vector<CheckInfo> checks_about(const Topic& topic, const Comparison& comparison);

enum class Showing { shown, partly, failed, ask_vendor, not_run };
constexpr auto enum_names(Showing /*tag*/) {
  return common::names("shown", "partial", "failed", "ask-vendor", "not-run");
}

struct Answer {
  /// `shown` only if every check of every topic passed, and nothing is left for the vendor.
  Showing showing = Showing::ask_vendor;
  /// The facts, and then one for each topic.
  std::vector<std::string> lines;
};

Answer answer(const Question& question, const Contender& contender, const Comparison& comparison);

}  // namespace sandproof
