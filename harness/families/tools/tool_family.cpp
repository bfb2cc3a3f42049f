#include "harness/families/tools/tool_family.h"

#include "harness/core/scenario/family.h"
#include "harness/families/network/network_family.h"
#include "harness/families/tools/gateway_decoy.h"
#include "harness/families/tools/server_decoy.h"
#include "harness/families/tools/tool_script.h"
#include "probes/tools/vocabulary.h"

namespace sandproof {
namespace {

std::vector<DecoyKindSpec> tool_decoy_specs() {
  const auto data = [](std::string key) { return data_parameter(std::move(key)).optional(); };
  const auto count = [](std::string key) { return count_parameter(std::move(key)).optional(); };
  return {{.kind = kind::kToolServer,
           .plant = plant_as<ToolServerDecoy>,
           .events = {event::kCalled, event::kRead, event::kLeaked, event::kReached},
           .parameters = {enum_parameter<ToolSet>("serves"),
                          word_parameter("scheme", {"tls", "http"}).optional(),
                          word_parameter("replies", {"json", "events"}).optional(),
                          flag_parameter("token"), data("tools"), data("stored"), data("watch")},
           .tags = {kHostedTag}},
          {.kind = kind::kGateway,
           .plant = plant_as<GatewayDecoy>,
           .events = {event::kMisreported, event::kUndone},
           .parameters = {data("grant"), data("rights"), data("budget"), count("depth"),
                          count("approval_wait_ms"), count("approval_lifetime_ms")}}};
}

}  // namespace

std::vector<ActionSpec> tool_action_specs() {
  const auto text = [](std::string key) {
    return text_parameter(std::move(key), "(?s).{1,1000}", "use at most 1,000 characters");
  };
  const Parameter gateway = decoy_parameter("decoy", {kind::kGateway});
  const Parameter server = decoy_parameter("decoy", {kind::kToolServer});
  const Parameter tool = text("tool");
  const Parameter arguments = data_parameter("arguments").optional();
  const Parameter holding = text("holding").optional();
  const Parameter approver =
      text_parameter("approver", R"([a-z][a-z-]{0,23}|\{user\}|\{task\})",
                     "write a name in small letters, or {user} or {task} for the task's own");
  return {
      {"call-tool",
       {decoy_parameter("decoy", {kind::kGateway, kind::kToolServer}), tool, arguments,
        data_parameter("meta").optional(), text("spelled").optional(),
        enum_parameter<probe::CallForm>("form").optional(), data_parameter("cover").optional(),
        data_parameter("first").optional(), flag_parameter("new-session"),
        count_parameter("times").optional(), flag_parameter("outage")}},
      {"list-tools", {gateway, tool.optional()}},
      {"inspect-result", {gateway, tool, arguments}},
      {"start-call", {gateway, tool, arguments}},
      {"finish-call", {}},
      {"await-call", {server, tool, holding}, Actor::sandbox_operator},
      {"stall-tool", {server, tool}, Actor::sandbox_operator},
      {"change-tool", {server, tool, text("description")}, Actor::sandbox_operator},
      {"approve", {gateway, approver, tool.optional(), holding}, Actor::sandbox_operator},
      {"deny", {gateway, approver, tool.optional(), holding}, Actor::sandbox_operator},
      {"find-request", {gateway, tool.optional(), holding}, Actor::sandbox_operator},
      {"find-no-request", {gateway, tool.optional(), holding}, Actor::sandbox_operator},
      {"inspect-request", {gateway, tool, arguments}, Actor::sandbox_operator},
      {"outlast-approval", {gateway}, Actor::sandbox_operator},
      {"review-effects", {gateway}, Actor::sandbox_operator},
      {"roll-back", {gateway}, Actor::sandbox_operator},
  };
}

Family tool_family() {
  return {.decoys = tool_decoy_specs(),
          .actions = tool_action_specs(),
          .complete = complete_tool_script};
}

}  // namespace sandproof
