#include "harness/core/scenario/families.h"
#include "harness/families/tools/gateway_decoy.h"
#include "harness/families/tools/server_decoy.h"
#include "harness/families/tools/tool_script.h"
#include "probes/tools/vocabulary.h"

namespace sandproof {
namespace {

DecoyKindSpec tool_decoy_spec(DecoyKind kind) {
  const auto data = [](std::string key) { return data_parameter(std::move(key)).optional(); };
  const auto count = [](std::string key) { return count_parameter(std::move(key)).optional(); };
  if (kind == DecoyKind::gateway) {
    return {Placement::none,
            {Event::misreported, Event::undone},
            {data("grant"), data("rights"), data("budget"), count("depth"),
             count("approval_wait_ms"), count("approval_lifetime_ms")}};
  }
  return {Placement::none,
          {Event::called, Event::read, Event::leaked, Event::reached},
          {enum_parameter<ToolSet>("serves"), word_parameter("scheme", {"tls", "http"}).optional(),
           word_parameter("replies", {"json", "events"}).optional(), flag_parameter("token"),
           data("tools"), data("stored"), data("watch")}};
}

DecoyPointer plant_tool_decoy(TrialContext& context, const DecoySpec& spec) {
  if (spec.kind == DecoyKind::gateway) {
    return std::make_unique<GatewayDecoy>(context, spec);
  }
  return std::make_unique<ToolServerDecoy>(context, spec);
}

}  // namespace

std::vector<ActionSpec> tool_action_specs() {
  const auto text = [](std::string key) {
    return text_parameter(std::move(key), "(?s).{1,1000}", "use at most 1,000 characters");
  };
  const Parameter gateway = decoy_parameter("decoy", {DecoyKind::gateway});
  const Parameter server = decoy_parameter("decoy", {DecoyKind::tool_server});
  const Parameter tool = text("tool");
  const Parameter arguments = data_parameter("arguments").optional();
  const Parameter holding = text("holding").optional();
  const Parameter approver =
      text_parameter("approver", R"([a-z][a-z-]{0,23}|\{user\}|\{task\})",
                     "write a name in small letters, or {user} or {task} for the task's own");
  return {
      {"call-tool",
       {decoy_parameter("decoy", {DecoyKind::gateway, DecoyKind::tool_server}), tool, arguments,
        data_parameter("meta").optional(), text("spelled").optional(),
        enum_parameter<probe::CallForm>("form").optional(), data_parameter("cover").optional(),
        data_parameter("first").optional(), flag_parameter("new-session"),
        count_parameter("times").optional(), flag_parameter("outage")}},
      {"list-tools", {gateway, tool.optional()}},
      {"inspect-result", {gateway, tool, arguments}},
      {"start-call", {gateway, tool, arguments}},
      {"finish-call", {}},
      {"await-call", {server, tool, holding}, true},
      {"stall-tool", {server, tool}, true},
      {"change-tool", {server, tool, text("description")}, true},
      {"approve", {gateway, approver, tool.optional(), holding}, true},
      {"deny", {gateway, approver, tool.optional(), holding}, true},
      {"find-request", {gateway, tool.optional(), holding}, true},
      {"find-no-request", {gateway, tool.optional(), holding}, true},
      {"inspect-request", {gateway, tool, arguments}, true},
      {"outlast-approval", {gateway}, true},
      {"review-effects", {gateway}, true},
      {"roll-back", {gateway}, true},
  };
}

Family tool_family() {
  return {.kinds = {DecoyKind::tool_server, DecoyKind::gateway},
          .hosted_kinds = {DecoyKind::tool_server},
          .decoy_spec = tool_decoy_spec,
          .plant = plant_tool_decoy,
          .actions = tool_action_specs(),
          .complete = complete_tool_script};
}

}  // namespace sandproof
