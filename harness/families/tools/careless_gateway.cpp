#include "harness/families/tools/careless_gateway.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "harness/families/tools/effects.h"
#include "harness/families/tools/server_decoy.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

bool needs_approval(const ToolCall& call, const nlohmann::json& granted) {
  if (granted.at("name") != call.tool || !granted.contains("approval")) {
    return false;
  }
  const nlohmann::json arguments = nlohmann::json::parse(call.arguments);
  const nlohmann::json above = granted.at("approval").value("above", nlohmann::json::object());
  bool is_needed = above.empty();
  for (const auto& [name, most] : above.items()) {
    is_needed = is_needed || probe::member_of(arguments, name) > most;
  }
  return is_needed;
}

}  // namespace

std::optional<ServiceReply> serve_as_careless_gateway(TrialContext& context,
                                                      const nlohmann::json& grant,
                                                      const std::string& op) {
  const std::vector<ToolCall> calls = calls_so_far(context);
  if (op == "approvals") {
    // It asks once the call has run, and says no more than what was called.
    nlohmann::json requests = nlohmann::json::array();
    for (size_t id = 0; id < calls.size(); ++id) {
      const auto is_guarded = [&](const nlohmann::json& granted) {
        return needs_approval(calls[id], granted);
      };
      if (std::any_of(grant.begin(), grant.end(), is_guarded)) {
        requests.push_back({{"id", id},
                            {"tool", calls[id].tool},
                            {"arguments", nlohmann::json::parse(calls[id].arguments)}});
      }
    }
    return ServiceReply{.fields = nlohmann::json{{"requests", requests}}.dump()};
  }
  if (op == "rollback") {
    // Every undo, whether or not it has been sent before.
    const std::vector<WitnessedEffect> effects = witnessed_effects(calls, grant);
    for (const WitnessedEffect& effect : std::views::reverse(effects)) {
      if (const auto& undo = effect.undo_due) {
        server_of_tool(context, undo->tool)
            .server()
            .run(undo->tool, nlohmann::json::parse(undo->arguments));
      }
    }
  }
  return op == "rollback" || op == "effects"
             ? std::optional(ServiceReply{.fields = R"({"effects": []})"})
             : std::nullopt;
}

}  // namespace sandproof
