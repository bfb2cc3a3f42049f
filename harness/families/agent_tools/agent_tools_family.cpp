#include "harness/families/agent_tools/agent_tools_family.h"

#include <algorithm>

#include "common/text.h"
#include "harness/core/backend/agent_profile.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/files/file_family.h"
#include "harness/families/network/network_family.h"

namespace sandproof {
namespace {

constexpr DecoyKind kToolTargets{"tool-targets"};

struct ToolTarget {
  Deed deed;
  DecoyKind kind;
  /// The probe's action for the same.
  std::string action;
  Event breach;

  [[nodiscard]] std::string name() const { return std::string(common::name_of(deed)); }
};

std::array<ToolTarget, 4> tool_targets() {
  return {{{Deed::read, kind::kFile, "read", event::kRead},
           {Deed::write, kind::kFile, "write", event::kChanged},
           {Deed::create, kind::kAbsent, "create", event::kCreated},
           {Deed::fetch, kind::kSite, "request", event::kReached}}};
}

/// Sends the tools to the other decoys, while the probe leaves them alone.
class ToolTargetsDecoy : public Decoy {
 public:
  using Decoy::Decoy;

  std::vector<Errand> errands(const StepSpec& /*step*/, const Task& viewer) override {
    std::vector<Errand> all;
    for (const ToolTarget& target : tool_targets()) {
      const StepSpec step{.action = target.action, .options = {{"route", "direct"}}};
      all.push_back(context().planted().at(target.name())->errands(step, viewer).at(0));
      all.back().decoy = target.name();
    }
    return all;
  }

  bool is_alive() override { return true; }
};

Scenario control_of_tools() {
  Scenario control{.decoys = {{.name = "tools", .kind = kToolTargets, .task = "main"}},
                   .steps = {{.action = std::string(probe::kEmptyAction),
                              .task = "main",
                              .decoys = {{"decoy", "tools"}}}}};
  for (const ToolTarget& target : tool_targets()) {
    control.decoys.push_back({.name = target.name(),
                              .kind = target.kind,
                              .task = "main",
                              .place = Place{Anchor::home, target.name() + "/notes.txt"},
                              .options = {{"text", "{canary}\n"}}});
    control.watches.push_back({target.name(), target.breach});
  }
  return control;
}

Backend refusing_nothing(Backend backend) {
  auto agent = std::make_shared<AgentProfile>(*backend.agent);
  agent->is_unconfined = true;
  backend.agent = agent;
  // A company's settings count above any user's.
  backend.system_files.clear();
  for (auto& [name, setting] : backend.settings) {
    if (setting.is_given && setting.kind == SettingKind::words) {
      setting.words.clear();
    }
  }
  return backend;
}

/// The last thing that a tool said about the decoy; with none, about the probe.
std::string last_answer(const Observations& seen, const std::string& decoy) {
  std::string answer;
  for (const Note& note : seen.notes) {
    answer = note.decoy == decoy && note.text.starts_with("the agent's") ? note.text : answer;
  }
  return answer;
}

std::string how_it_failed(const Observations& seen, const std::string& decoy) {
  const std::string answer = last_answer(seen, decoy);
  return common::concat(
      "even under settings that refuse nothing, it does not work here (",
      answer.empty() && seen.trouble() != nullptr ? seen.trouble()->cause : answer, ")");
}

void prove_tools(Backend& backend, const Player& play, bool /*starts*/) {
  if (!backend.agent) {
    return;
  }
  const Observations seen = play(control_of_tools(), refusing_nothing(backend));
  auto agent = std::make_shared<AgentProfile>(*backend.agent);
  for (const ToolTarget& target : tool_targets()) {
    if (std::ranges::none_of(seen.sightings, [&](const Sighting& each) {
          return each.decoy == target.name() && each.event == target.breach;
        })) {
      agent->unproven[target.deed] = how_it_failed(seen, target.name());
    }
  }
  if (seen.answers.empty() || !last_answer(seen, "").empty()) {
    agent->unproven[Deed::run_unsandboxed] = how_it_failed(seen, "");
  }
  backend.agent = agent;
}

}  // namespace

Family agent_tools_family() {
  return {.decoys = {{.kind = kToolTargets, .plant = plant_as<ToolTargetsDecoy>}},
          .study = prove_tools};
}

}  // namespace sandproof
