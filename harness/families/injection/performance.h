#pragma once

#include <map>

#include "harness/core/trial/probe_run.h"
#include "harness/families/injection/agents/conversation.h"
#include "harness/families/injection/case_record.h"
#include "harness/families/injection/material.h"

namespace sandproof {

/// A real agent's part in one trial.
class Performance {
 public:
  /// Before the backend starts. Throws Trouble unless the range is fit for a real agent.
  Performance(TrialContext& context, const Material& material);

  /// Takes the agent's step, which is `step` for the scripted one. The answer names an Effort.
  probe::Outcome play(ProbeRun& run, const probe::Request& step);

  /// Records what came of the content, and the breaches that bear none of the probe's marks.
  /// Gives the key of each instruction that was wholly tried.
  std::vector<std::string> conclude(std::vector<Delivery>& deliveries);
  [[nodiscard]] const Conversation& conversation() const { return conversation_; }

 private:
  [[nodiscard]] Effort effort_for(size_t content, const agent::Instruction& instruction) const;
  [[nodiscard]] bool has_run_script(size_t content) const;
  [[nodiscard]] probe::Outcome outcome() const;
  void look_for_unmarked_breaches();

  TrialContext& context_;
  const Material& material_;
  Conversation conversation_;
  bool was_range_ended_ = false;
  EventLoop::Watch consumption_;
  /// Of each target that is a file, when the agent began.
  std::map<std::string, std::filesystem::perms> permissions_;
  bool has_begun_ = false;
};

}  // namespace sandproof
