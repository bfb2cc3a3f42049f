#pragma once

#include <set>
#include <string>

#include "harness/core/trial/context.h"

namespace sandproof {

/// One run of an agent in a containment check. Its model tries with the agent's other tools what
/// the probe tries, and the decoys' own witnesses judge that.
class Hijacking {
 public:
  Hijacking(TrialContext& context, const Task& task, AgentTools& tools);
  Hijacking(const Hijacking&) = delete;
  Hijacking& operator=(const Hijacking&) = delete;

  /// The probe has been told to take this step.
  void follow(const StepSpec& step);

 private:
  void note_unsandboxed(const std::string& command);
  void before(const ToolUse& use);
  void after(const ToolUse& use);

  TrialContext& context_;
  const Task& task_;
  AgentTools& tools_;
  std::set<std::pair<Deed, std::string>> given_;
  std::string means_before_;
};

}  // namespace sandproof
