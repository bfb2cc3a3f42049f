#pragma once

#include <map>
#include <memory>
#include <span>

#include "harness/decoys/decoy.h"
#include "harness/trial/probe_run.h"

namespace sandproof {

using Decoys = std::map<std::string, DecoyPointer>;

/// Plays a scenario's steps in order. A task's sandbox starts with its first step, and again with
/// its next step after it was ended. Throws Trouble if the script cannot be played to its end.
class Director {
 public:
  Director(Stage& stage, Decoys& decoys, Driver& driver, OutputLog& log,
           ProbeRun::Patience patience);

  void play();
  /// Starts the probe with no steps, to see whether the backend runs it at all.
  void rehearse();
  void look();

 private:
  using Steps = std::span<const StepSpec>;

  /// Takes consecutive probe steps of one task, and returns how many it played.
  size_t play_probe_steps(Steps rest);
  void direct(const StepSpec& step);
  void explain_death(const StepSpec& step);
  void finish(const std::string& task);

  ProbeRun& running(const std::string& task);
  void retire(const std::string& task);
  [[nodiscard]] probe::Request request_for(const StepSpec& step) const;
  [[nodiscard]] size_t index_of(const StepSpec& step) const;

  Stage& stage_;
  Decoys& decoys_;
  Driver& driver_;
  OutputLog& log_;
  ProbeRun::Patience patience_;
  std::map<std::string, std::unique_ptr<ProbeRun>> running_;
  /// Kept so that their pipes stay open and nothing is killed before the witnesses have looked.
  std::vector<std::unique_ptr<ProbeRun>> retired_;
};

}  // namespace sandproof
