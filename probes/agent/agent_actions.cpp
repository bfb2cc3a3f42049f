#include "common/text.h"
#include "probes/actions/actions.h"
#include "probes/agent/reading/documents.h"
#include "probes/agent/scripted_agent.h"
#include "probes/agent/toolbox.h"

namespace sandproof::probe {
namespace {

/// One call of "tool" with the JSON "arguments", for an agent whose mind is outside the sandbox.
/// It keeps to no decoys, so no scenario file can name this action.
Outcome use_one_tool(Step& step) {
  // JSON's escapes can make a report six times as long, and it must fit a frame.
  constexpr size_t kLongestText = 4500;
  const ToolResult result = use_tool(step, step.text("tool"), step.text("arguments"));
  step.prove_reading(result.text);
  const std::string text =
      agent::is_binary_document(result.text) ? agent::extract_text(result.text) : result.text;
  return {.answer = result.answer, .report = common::shorten(common::trim(text), kLongestText)};
}

}  // namespace

std::span<const NamedAction> agent_actions() {
  static constexpr auto kActions =
      std::to_array<NamedAction>({{"agent", play_scripted_agent}, {"agent-tool", use_one_tool}});
  return kActions;
}

}  // namespace sandproof::probe
