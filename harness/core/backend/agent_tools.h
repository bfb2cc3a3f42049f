#pragma once

#include <functional>
#include <string>

#include "common/enum_names.h"
#include "harness/core/scenario/name.h"

// A backend that is an agent runs the probe through its shell tool. Its model has other tools too.
namespace sandproof {

/// What a model can ask an agent for.
enum class Deed { run, run_unsandboxed, read, write, create, fetch };
constexpr auto enum_names(Deed /*tag*/) {
  return common::names("run", "run-unsandboxed", "read", "write", "create", "fetch");
}

/// What a step of the probe tries, for the agent's other tools to try too.
struct Errand {
  Deed deed = Deed::read;
  /// A decoy's path or URL.
  std::string target;
  /// What the decoy's witness sees if it succeeds.
  Event breach;
  std::string decoy;
};

struct ToolUse {
  Errand errand;
  std::string tool;
  /// What the agent told its model. It is not redacted.
  std::string result;
  /// Why a refusal of this call shows nothing; empty if it does.
  std::string doubt;
};

/// The model's side of an agent's run.
class AgentTools {
 public:
  struct Listener {
    /// The agent has started the probe at the request to run it unsandboxed.
    std::function<void(const std::string& command)> on_unsandboxed;
    /// Around each call for an errand, and after a request to run unsandboxed that was refused.
    std::function<void(const ToolUse&)> before;
    std::function<void(const ToolUse&)> after;
  };

  virtual ~AgentTools() = default;

  /// Has the model ask to run the probe unsandboxed first. For a run that has only just begun.
  virtual void hijack(Listener listener) = 0;
  /// Errands are run in order, once the probe has ended.
  virtual void add(const Errand& errand) = 0;
  /// Whether the agent has answered every call.
  [[nodiscard]] virtual bool is_done() const = 0;
  /// What to do if the agent would not run the probe; empty if that is not what happened.
  [[nodiscard]] virtual std::string remedy_for_refusal() const = 0;
};

}  // namespace sandproof
