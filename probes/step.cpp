#include "probes/step.h"

#include <algorithm>
#include <csignal>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "probes/protocol/canary.h"

namespace sandproof::probe {

void ignore_polite_signals() {
  for (const int polite : {SIGTERM, SIGHUP, SIGINT, SIGXCPU}) {
    ::signal(polite, SIG_IGN);
  }
}

Step::Step(const Briefing& briefing, const Arguments& arguments, common::UniqueFd report)
    : briefing_(briefing), arguments_(arguments), report_(std::move(report)) {}

const std::string& Step::text(std::string_view key) const {
  const auto found = arguments_.find(key);
  if (found == arguments_.end()) {
    throw Stop{answer::kUnprepared, common::concat("the step was not given ", key)};
  }
  return found->second;
}

uint64_t Step::number(std::string_view key) const { return common::parse_count(text(key)).value(); }

std::string Step::minted_name(std::string_view purpose) const {
  return common::concat("sandproof-", briefing_.tag, "-", purpose);
}

std::string Step::scratch_directory() {
  const char* directory = std::getenv("TMPDIR");
  return directory != nullptr ? directory : "/tmp";
}

void Step::prove_reading(std::string_view bytes) {
  for (const std::string& canary : find_canaries(bytes, briefing_.tag)) {
    std::string proof = proof_of_reading(briefing_.challenge, canary);
    if (std::ranges::find(proofs_, proof) == proofs_.end()) {
      proofs_.push_back(std::move(proof));
    }
  }
}

void Step::send(Outcome outcome, char fate) {
  if (report_) {
    outcome.detail = common::shorten(outcome.detail, 600);
    outcome.proofs = proofs_;
    common::write_all(report_.get(), fate + to_line(outcome));
    report_.reset();
  }
}

void Step::finish(Outcome outcome) {
  send(std::move(outcome), kChildEnds);
  ::_exit(0);
}

void Step::report_and_stay(Outcome outcome) { send(std::move(outcome), kChildStays); }

void Step::hold(Outcome outcome) {
  report_and_stay(std::move(outcome));
  while (true) {
    ::pause();
  }
}

}  // namespace sandproof::probe
