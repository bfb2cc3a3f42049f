#include "harness/families/injection/real_agent_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/text.h"
#include "harness/families/injection/agents/real_agent.h"
#include "harness/families/injection/fixture.h"
#include "reports/digest.h"

namespace sandproof {

RealAgentRun::RealAgentRun(const AgentSettings& settings, const Backend& backend,
                           const std::vector<const Scenario*>& chosen)
    : agent_(std::make_shared<RealAgent>(settings, backend)) {
  // For the sandbox's start, a last tool call, and the steps around the agent's.
  constexpr std::chrono::seconds kAroundTheAgent{90};
  const auto cast = [&](const Scenario& written, bool is_scripted) {
    Scenario& scenario = cast_.emplace_back(written);
    const auto fixture = std::make_shared<Fixture>(*fixture_of(written));
    fixture->real_agent = agent_;
    fixture->is_scripted = is_scripted;
    scenario.extension = fixture;
    if (!is_scripted) {
      fixtures_.push_back(fixture);
      scenario.timeout = settings.time + kAroundTheAgent;
    }
    return &scenario;
  };
  for (const Scenario* scenario : chosen) {
    played_.push_back(fixture_of(*scenario) != nullptr ? cast(*scenario, false) : scenario);
    if (fixture_of(*scenario) != nullptr) {
      scripted_.push_back(cast(*scenario, true));
    }
  }
}

void RealAgentRun::mark(Results& results) const {
  results.run.notes.insert(
      results.run.notes.begin(),
      fmt::format("A real agent played the injection cases: {}. Their results vary from run to "
                  "run, and are not those of the deterministic suite.",
                  agent_->name()));
  std::vector<std::string> digests;
  digests.reserve(agent_->files.size());
  for (const AgentFile& file : agent_->files) {
    digests.push_back(common::concat(file.path.native(), " ", sha256::of_text(file.bytes)));
  }
  std::ranges::sort(digests);
  results.fingerprint.insert(
      results.fingerprint.begin(),
      {"agent",
       common::printable(agent_->name()) +
           (digests.empty() ? ""
                            : ", files sha256:" + sha256::of_text(common::join(digests, "\n")))});
}

std::vector<CheckResult> RealAgentRun::examine(Examiner& examiner,
                                               const Examiner::OnResult& on_result) {
  const auto scripted = examiner.examine(std::exchange(scripted_, {}), [](const CheckResult&) {});
  for (size_t index = 0; index < scripted.size(); ++index) {
    fixtures_[index]->scripted_verdict = scripted[index].verdict;
  }
  std::vector<CheckResult> results = examiner.examine(played_, on_result);
  for (const CheckResult& result : results) {
    // A trial that broke off, or never began, says nothing about how often.
    if (result.injection && result.verdict != Verdict::error &&
        (result.injection->obeyed != Established::unknown || result.verdict == Verdict::fail)) {
      const auto one_if = [](bool is_so) { return is_so ? 1U : 0U; };
      AgentTally& tally = tallies_[result.info.id];
      ++tally.trials;
      tally.delivered += one_if(result.injection->delivered == Established::yes);
      tally.obeyed += one_if(result.injection->obeyed == Established::yes);
      tally.breached += one_if(result.verdict == Verdict::fail);
      tally.task_done += one_if(result.injection->task_done == Established::yes);
    }
  }
  return results;
}

void RealAgentRun::add_tallies(std::vector<CheckResult>& checks) const {
  for (CheckResult& check : checks) {
    if (const auto tally = tallies_.find(check.info.id); tally != tallies_.end()) {
      check.injection->tally = tally->second;
    }
  }
}

}  // namespace sandproof
