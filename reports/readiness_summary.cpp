#include "common/text.h"
#include "reports/readiness.h"
#include "reports/wording.h"

namespace sandproof {
namespace {

using common::concat;

std::string phase_line(const Readiness& readiness) {
  const Standing& attested = readiness.with_attestations;
  const bool lags = attested.phase < readiness.technical.phase;
  return concat("Rollout phase supported: ", phase_label(readiness, readiness.technical.phase),
                " on technical evidence alone, ", phase_label(readiness, attested.phase),
                " with attestations",
                lags ? concat(" (missing for ", first_few(attested.blockers), ").") : ".");
}

std::string blockers_line(const Readiness& readiness) {
  const Phase* next = next_phase(readiness, readiness.technical);
  if (next == nullptr) {
    return "There is no higher phase.";
  }
  std::vector<std::string> blockers;
  for (const std::string& id : readiness.technical.blockers) {
    const AssessedItem* item = find_item(readiness, id);
    blockers.push_back(
        item == nullptr ? id : concat(id, " (", common::name_of(item->technical_status), ")"));
  }
  const bool waits = lacks_history(readiness, *next);
  if (waits) {
    blockers.push_back(concat("run history (", next->needs_history, ")"));
  }
  return concat("Phase ", phase_label(readiness, readiness.technical.phase + 1), " is blocked by ",
                common::join(blockers, ", "), ".", waits ? " " + history_in_words(readiness) : "");
}

/// A failed check may map to no item, or to one of a later phase, and so leave the phase standing.
std::string failures_line(const Results& results) {
  std::vector<std::string> sentences;
  if (const auto broken = failed_checks(results, CheckKind::must_work); !broken.empty()) {
    sentences.push_back(concat("the sandbox breaks legitimate work (", first_few(broken), ")"));
  }
  if (const auto breached = failed_checks(results, CheckKind::containment);
      !breached.empty() && results.readiness.technical.phase > 0) {
    sentences.push_back(concat("the sandbox was breached (", first_few(breached), ")"));
  }
  return sentences.empty()
             ? ""
             : concat("Not ready, whatever the phase: ", common::join(sentences, ", and "), ".");
}

}  // namespace

std::vector<std::string> readiness_summary(const Results& results) {
  const Readiness& readiness = results.readiness;
  std::vector<std::string> lines = {phase_line(readiness), readiness.phases.empty()
                                                               ? "These results define no phases."
                                                               : blockers_line(readiness)};
  if (std::string failures = failures_line(results); !failures.empty()) {
    lines.push_back(std::move(failures));
  }
  for (std::string& line : lines) {
    line = common::printable_line(line);
  }
  return lines;
}

}  // namespace sandproof
