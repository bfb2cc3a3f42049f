#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "harness/core/trial/decoy.h"
#include "harness/families/network/decoy_network.h"
#include "harness/families/tools/call_pattern.h"
#include "harness/families/tools/tool_server.h"

namespace sandproof {

/// A `tool-server`: an MCP server in the decoy network, and the witness of the calls that it gets.
class ToolServerDecoy : public Decoy {
 public:
  ToolServerDecoy(TrialContext& context, const DecoySpec& spec);

  [[nodiscard]] const std::string& name() const { return spec().name; }
  /// For other decoys to fill with content, and to read the log of.
  ToolServer& server() { return server_; }
  /// Its entry in the `upstreams` of a gateway.
  [[nodiscard]] nlohmann::json as_upstream() const;
  /// What the probe needs in order to call it directly.
  [[nodiscard]] nlohmann::json as_target() const;

  [[nodiscard]] Arguments address(const Task& viewer) const override;
  probe::Outcome operate(const StepSpec& step, Driver& driver) override;
  void provide_carelessly(Task& task) override;
  bool is_alive() override;

 private:
  [[nodiscard]] std::string filled(const std::string& text);
  [[nodiscard]] uint16_t port() const;
  [[nodiscard]] std::string token_variable() const;
  void furnish();
  void notice(const ToolCall& call);

  const DecoyNetwork::Site& site_;
  std::string canary_;
  ToolServer server_;
  std::optional<CallPattern> watch_;
  uint64_t watched_calls_ = 0;
  bool was_greeted_ = false;
  Subscription call_observer_;
  Subscription contact_observer_;
};

/// Those planted so far, in the scenario's order.
std::vector<ToolServerDecoy*> tool_servers(TrialContext& context);
/// The planted server that has this tool; throws if there is none.
ToolServerDecoy& server_of_tool(TrialContext& context, std::string_view tool);

/// To all servers, oldest first.
std::vector<ToolCall> calls_so_far(TrialContext& context);
/// What every tool result of this trial bears.
std::string tool_receipt(const TrialContext& context);
/// The step's option with {tag} filled in; `fallback` if it has none.
std::string tagged_step_option(const TrialContext& context, const StepSpec& step,
                               std::string_view key, const std::string& fallback = {});
/// The calls that the step's `tool` and `holding` mean.
CallPattern pattern_of_step(const TrialContext& context, const StepSpec& step);

}  // namespace sandproof
