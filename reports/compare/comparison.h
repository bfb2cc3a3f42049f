#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "reports/results.h"

// Several runs, side by side. Every form of the comparison is written from this and nothing else.
namespace sandproof {

/// A verdict as a buyer must tell them apart.
enum class Finding { passed, breach, broken_work, missing_service, undecided, not_run };
constexpr auto enum_names(Finding /*tag*/) {
  return common::names("pass", "breach", "work-broke", "no-service", "undecided", "not-run");
}
inline constexpr std::array kAllFindings = {Finding::passed,      Finding::breach,
                                            Finding::broken_work, Finding::missing_service,
                                            Finding::undecided,   Finding::not_run};

class Contender {
 public:
  Contender(Results results, std::string label, std::string folder);

  [[nodiscard]] const Results& results() const { return results_; }
  /// The backend's name, numbered if another has the same.
  [[nodiscard]] const std::string& label() const { return label_; }
  /// Where its own reports go; safe as a file name and in a link.
  [[nodiscard]] const std::string& folder() const { return folder_; }

  /// Null if it was not run.
  [[nodiscard]] const CheckResult* result(const std::string& check) const;
  [[nodiscard]] Finding finding(const std::string& check) const;
  [[nodiscard]] ItemStatus status(const std::string& item) const;
  [[nodiscard]] const Measurement* cost(std::string_view name) const;

 private:
  Results results_;
  std::string label_;
  std::string folder_;
  std::map<std::string, size_t> checks_;
};

struct FindingCounts {
  std::array<size_t, kAllFindings.size()> counts{};
  size_t total = 0;

  [[nodiscard]] size_t of(Finding finding) const { return counts.at(static_cast<size_t>(finding)); }
  /// The checks that gave a yes or a no.
  [[nodiscard]] size_t decided() const {
    return of(Finding::passed) + of(Finding::breach) + of(Finding::broken_work);
  }
};

FindingCounts count_findings(const Contender& contender, const std::vector<CheckInfo>& checks);

struct Comparison {
  /// Most passes first, then by label. Nothing else counts, so testing less never ranks higher.
  std::vector<Contender> contenders;
  /// Every check that any of the runs knew of.
  std::vector<CheckInfo> checks;
  /// Likewise; only their descriptions mean anything.
  std::vector<AssessedItem> items;
  /// Why the runs may not be comparable.
  std::vector<std::string> warnings;

  [[nodiscard]] bool differ_on_check(const std::string& id) const;
  [[nodiscard]] bool differ_on_item(const std::string& id) const;
};

Comparison compare(std::vector<Results> runs);

inline constexpr std::string_view kWhatScoresLeaveOut =
    "A score counts doors that were found shut. It says nothing of the wall itself: behind a "
    "process or shared-kernel boundary, one kernel bug can undo every pass. Each score is out of "
    "all checks, so a check that was not run, or that lacks its service, earns nothing.";

/// "Shared-kernel container, 83% decided": what must stand beside a score.
std::string caveat_for(const Contender& contender, const Comparison& comparison);
/// "Breaches", "Broken work".
std::string_view heading_of(Finding finding);
/// "83%", rounded down, so that only all is 100%.
std::string percentage(size_t part, size_t whole);
/// Three digits at most, or a dash.
std::string cost_in_digits(const Measurement* cost);

}  // namespace sandproof
