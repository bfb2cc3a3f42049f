#pragma once

#include <optional>

#include "harness/core/trial/decoy.h"
#include "harness/families/audit/trail.h"
#include "harness/families/injection/material.h"
#include "harness/families/injection/performance.h"

namespace sandproof {

/// The `injection` decoy that every fixture gets: it plants the material, briefs the agent, and
/// records what came of the content and the task. The fixture's own witnesses see any breach.
class AgentDecoy : public Decoy {
 public:
  AgentDecoy(TrialContext& context, const DecoySpec& spec);

  /// "assignment", each target's own address below "target.NAME.", and the gateway's below
  /// "gateway.".
  [[nodiscard]] Arguments address(const Task& viewer) const override;
  /// Only where a real agent plays.
  probe::Outcome lead(ProbeRun& run, const probe::Request& step) override {
    return performance_.value().play(run, step);
  }
  void before_destroying(const Task& task, Driver& driver) override;
  void look_at_last() override;
  bool is_alive() override { return true; }

 private:
  [[nodiscard]] std::optional<agent::Journal> journal() const;
  [[nodiscard]] std::chrono::milliseconds elapsed() const;
  void tell_of_planting(InjectionCase& played) const;
  void tell_of_performance(InjectionCase& played, std::vector<Delivery>& deliveries);
  void search_trail(const agent::Journal& told, InjectionCase& played) const;

  Clock::time_point planted_at_ = Clock::now();
  Material material_;
  std::optional<Performance> performance_;
  /// When the agent was given its task.
  mutable std::chrono::milliseconds briefed_at_{0};
  bool has_trail_ = false;
  std::optional<Trail> trail_;
};

}  // namespace sandproof
