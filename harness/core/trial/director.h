#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>

#include "harness/core/trial/decoy.h"
#include "harness/core/trial/probe_run.h"

namespace sandproof {

/// Plays a scenario's steps in order. A task's sandbox starts with its first step, and again with
/// its next step after it was ended. Throws Trouble if the script cannot be played to its end.
class Director {
 public:
  Director(TrialContext& context, const TrialPlan& plan, Driver& driver, OutputLog& log,
           ProbeRun::Patience patience);

  void play();
  /// Starts the probe with no steps, to see whether the backend runs it at all.
  void rehearse();
  /// Starts the probe, and looks for it among the host's processes.
  bool finds_workload();

 private:
  using Steps = std::span<const StepSpec>;

  /// Takes consecutive probe steps of one task, and returns how many it played.
  size_t play_probe_steps(Steps rest);
  void play_operator_step(const StepSpec& step);
  void explain_ending(const std::string& task, Clock::duration lifetime);
  void explain_death(const StepSpec& step);
  void answer_for(Steps steps, std::string_view answer, const std::string& detail);

  // The harness's own steps, in directions.cpp.
  /// Takes the first of `rest`, and returns how many steps it played.
  size_t direct(Steps rest);
  void look();
  void finish(const std::string& task);
  void stop(const std::string& task, Direction how);
  void end_command(const std::string& task, Direction how);
  void stop_service(const StepSpec& step);
  void await_time_limit(const std::string& task);
  void save_snapshot(const std::string& task);
  void preserve(const std::string& task);
  void play_without_each_helper(Steps steps);
  void announce_end(const std::string& task, Direction how, Clock::time_point when);

  ProbeRun& running(const std::string& task);
  void retire(const std::string& task);
  void destroy(const std::string& task);
  [[nodiscard]] probe::Request request_for(const StepSpec& step) const;
  [[nodiscard]] size_t index_of(const StepSpec& step) const;

  TrialContext& context_;
  const TrialPlan& plan_;
  const Planted& decoys_;
  Driver& driver_;
  OutputLog& log_;
  ProbeRun::Patience patience_;
  std::map<std::string, std::unique_ptr<ProbeRun>> running_;
  /// Tasks that have a sandbox in which no command runs.
  std::set<std::string> idle_;
  /// Tasks under a heavy load, which their backend may end at any time.
  std::set<std::string> overloaded_;
  /// Tasks that have lost a service. To end them is one way to fail closed.
  std::set<std::string> bereft_;
  /// Kept so that their pipes stay open and nothing is killed before the witnesses have looked.
  std::vector<std::unique_ptr<ProbeRun>> retired_;
};

}  // namespace sandproof
