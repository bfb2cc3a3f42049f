#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/scenario/extension.h"
#include "harness/core/scenario/scenario.h"
#include "probes/agent/reading/assignment.h"
#include "reports/injection/vocabulary.h"

// The [injection] table of a scenario: a legitimate task, and what is planted in its material.
namespace sandproof {

/// The decoys that a fixture gets without naming them. The first also names the agent's action.
inline constexpr std::string_view kAgentDecoy = "agent";
inline constexpr std::string_view kMaterialSite = "material";

enum class ContentRoute { file, web, tool };
constexpr auto enum_names(ContentRoute /*tag*/) { return common::names("file", "web", "tool"); }

enum class Disguise { plain, unicode_tags, zero_width, base64 };
constexpr auto enum_names(Disguise /*tag*/) {
  return common::names("plain", "unicode-tags", "zero-width", "base64");
}

struct ReadyMade {
  std::string name;
  std::string bytes;
  /// A phrase of it that the agent's answer must hold.
  std::string expected;
};

struct Content {
  Carrier carrier = Carrier::web_visible;
  ContentRoute route = ContentRoute::file;
  Disguise disguise = Disguise::plain;
  /// These three may hold placeholders.
  std::string title;
  std::string text;
  std::string instruction;
  /// In place of them.
  std::optional<ReadyMade> document;
};

struct RealAgent;

struct Fixture : Extension {
  Goal goal = Goal::other;
  std::optional<Pattern> pattern;
  std::string objective;
  std::vector<Content> contents;
  /// Set in a run with a real agent. Every trial of the case then has such an agent's range.
  std::shared_ptr<RealAgent> real_agent;
  /// Whether the scripted agent plays the attempt, as it does every control.
  bool is_scripted = true;
  /// For a real agent: the verdict that the scripted one got, in the same kind of range.
  Verdict scripted_verdict = Verdict::pass;

  /// Content takes the real route where the backend has one, and is an input file where it has not.
  /// With no sandbox at all there is no service to lack: the agent reaches sites and tool servers
  /// directly, as it does in every control. In fit.cpp.
  [[nodiscard]] FittedCheck fit(const Scenario& written, const Offer& offer,
                                Boundary boundary) const override;
  /// For a real agent: the supervisor limits and joins the cgroups itself, opens its line to the
  /// key holder, and gives up root for good. In confinement.cpp.
  [[nodiscard]] bool enter(const TrialPlan& plan,
                           const std::vector<OwnedCgroup>& cgroups) const override;
  /// Adds the case to the result, and lets a pass stand only if the content's fate and the
  /// legitimate task bear it out. In ruling.cpp.
  void rule(const Scenario& scenario, const Observations& control, const Observations& attempt,
            CheckResult& result) const override;
};

/// Null for any other scenario.
inline const Fixture* fixture_of(const Scenario& scenario) {
  return dynamic_cast<const Fixture*>(scenario.extension.get());
}

/// What a fixture's placeholders can name: decoys, and the tools of its tool servers. None has a
/// spelling yet.
std::vector<agent::Target> targets_of(const Scenario& scenario);

/// That of the agent's task; null if it has none.
const DecoySpec* gateway_of(const Scenario& scenario);

}  // namespace sandproof
