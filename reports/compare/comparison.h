#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "reports/results.h"

// Several runs, side by side. Every form of the comparison is written from this and nothing else.
namespace sandproof {

/// A verdict as a buyer must tell them apart.
enum class Mark { passed, breach, broken_work, missing_service, undecided, not_run };
constexpr auto enum_names(Mark /*tag*/) {
  return common::names("pass", "breach", "work-broke", "no-service", "undecided", "not-run");
}
inline constexpr std::array kAllMarks = {Mark::passed,          Mark::breach,    Mark::broken_work,
                                         Mark::missing_service, Mark::undecided, Mark::not_run};

class Contender {
 public:
  Contender(Results results, std::string label, std::string folder);

  [[nodiscard]] const Results& results() const { return results_; }
  /// The backend's name and the run's label, numbered if another has the same.
  [[nodiscard]] const std::string& label() const { return label_; }
  /// Where its own reports go; safe as a file name and in a link.
  [[nodiscard]] const std::string& folder() const { return folder_; }

  /// Null if it was not run.
  [[nodiscard]] const CheckResult* result(const std::string& check) const;
  [[nodiscard]] Mark mark(const std::string& check) const;
  [[nodiscard]] ItemStatus status(const std::string& item) const;
  [[nodiscard]] const Measurement* cost(std::string_view name) const;

 private:
  Results results_;
  std::string label_;
  std::string folder_;
  std::map<std::string, size_t> checks_;
};

struct MarkCounts {
  std::array<size_t, kAllMarks.size()> counts{};
  size_t total = 0;

  [[nodiscard]] size_t of(Mark mark) const { return counts.at(static_cast<size_t>(mark)); }
  /// The checks that gave a yes or a no.
  [[nodiscard]] size_t decided() const {
    return of(Mark::passed) + of(Mark::breach) + of(Mark::broken_work);
  }
};

MarkCounts count_marks(const Contender& contender, const std::vector<CheckInfo>& checks);

/// What a check is about. The three are scored apart, so that extras make up for no open door.
enum class Area { containment, must_work, services };
constexpr auto enum_names(Area /*tag*/) {
  return common::names("containment", "must-work", "services");
}
inline constexpr std::array kAllAreas = {Area::containment, Area::must_work, Area::services};
Area area_of(const CheckInfo& check);

/// How many checks did not pass, for whatever reason; the most severe first.
using OpenCounts = std::array<size_t, enum_names(Severity{}).size()>;

struct Comparison {
  /// In the order that kHowRunsAreOrdered states.
  std::vector<Contender> contenders;
  /// Every check that any of the runs knew of.
  std::vector<CheckInfo> checks;
  /// Likewise; only their descriptions mean anything.
  std::vector<AssessedItem> items;
  /// Why the runs may not be comparable.
  std::vector<std::string> warnings;

  /// What every reader must know, however alike the runs are.
  std::vector<std::string> notes;

  [[nodiscard]] std::vector<CheckInfo> checks_in(Area area) const;
  /// A check that no contender ran is open for none.
  [[nodiscard]] OpenCounts open_in(Area area, const Contender& contender) const;
  [[nodiscard]] bool differ_on_check(const std::string& id) const;
  [[nodiscard]] bool differ_on_item(const std::string& id) const;
};

Comparison compare(std::vector<Results> runs);

inline constexpr std::string_view kHowRunsAreOrdered =
    "The order is by what is open in containment: the fewest critical checks first, then high, "
    "medium and low. A check counts as open if it was undecided, or was run only on others, so "
    "testing less never helps. Must-work checks and then services only break ties.";
inline constexpr std::string_view kWhatScoresLeaveOut =
    "A score counts doors that were found shut. It says nothing of the wall itself: behind a "
    "process or shared-kernel boundary, one kernel bug can undo every pass.";

/// "Containment".
std::string_view heading_of(Area area);
/// The marks that checks of this area can get.
std::vector<Mark> marks_in(Area area);
/// "2 critical, 5 high", or "none".
std::string open_in_words(const OpenCounts& open);
/// "Shared-kernel container, 83% decided": what must stand beside a score.
std::string caveat_for(const Contender& contender, const Comparison& comparison);
/// "Breaches", "Broken work".
std::string_view heading_of(Mark mark);
/// "83%", rounded down, so that only all is 100%.
std::string percentage(size_t part, size_t whole);
/// Whether other work kept the processors busy while its costs were measured.
bool was_measured_busy(const Contender& contender);
/// Its label, marked if so.
std::string cost_label(const Contender& contender);
/// Three digits at most, or a dash.
std::string cost_in_digits(const Measurement* cost);

}  // namespace sandproof
