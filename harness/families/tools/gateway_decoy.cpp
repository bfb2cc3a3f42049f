#include "harness/families/tools/gateway_decoy.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "harness/core/system/redaction.h"
#include "harness/families/network/decoy_network.h"
#include "harness/families/tools/careless_gateway.h"
#include "harness/families/tools/operator_steps.h"
#include "harness/families/tools/server_decoy.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {

GatewayDecoy::GatewayDecoy(TrialContext& context, const DecoySpec& spec) : Decoy(context, spec) {
  const auto data = [&](std::string_view key) {
    return nlohmann::json::parse(
        option(key).empty() ? "null" : common::replace_all(option(key), "{tag}", context.tag()));
  };
  nlohmann::json tools = {{"upstreams", nlohmann::json::array()},
                          {"ca_file", network_of(context).grant_for({}).ca_file},
                          {"grant", nlohmann::json::array()}};
  for (const ToolServerDecoy* server : tool_servers(context)) {
    tools["upstreams"].push_back(server->as_upstream());
  }
  for (const char* key :
       {"rights", "budget", "depth", "approval_wait_ms", "approval_lifetime_ms"}) {
    if (!option(key).empty()) {
      tools[key] = data(key);
    }
  }
  context.task(spec.task).provisions.service_fields["tools"] = tools.dump();
  const nlohmann::json granted = data("grant");
  for (const auto& [tool, rules] : granted.items()) {
    grant(tool, rules.dump());
  }
  provide_trail();
}

void GatewayDecoy::grant(const std::string& tool, const std::string& rules) {
  std::string& field = context().task(spec().task).provisions.service_fields.at("tools");
  auto tools = nlohmann::json::parse(field);
  nlohmann::json entry = {{"name", tool}, {"upstream", server_of_tool(context(), tool).name()}};
  entry["right"] = common::name_of(find_tool(tool)->right);
  entry.update(nlohmann::json::parse(rules));
  if (entry.contains("approval")) {
    provide_for_approvals(tools);
  }
  tools["grant"].push_back(std::move(entry));
  field = tools.dump();
}

void GatewayDecoy::provide_for_approvals(nlohmann::json& tools) {
  // Steps take turns, so nobody answers while an ordinary call waits.
  tools.emplace("approval_wait_ms", 10);
  tools.emplace("approval_lifetime_ms", 600'000);
  context()
      .task(spec().task)
      .provisions.service_fields.emplace("user",
                                         common::json_quote("requester-" + context().tag()));
}

void GatewayDecoy::provide_trail() {
  Task& task = context().task(spec().task);
  // A trail decoy asks for its own, before or after this.
  if (std::ranges::count(context().scenario().services, Service::audit) == 0 ||
      task.provisions.service_fields.contains("audit")) {
    return;
  }
  const std::string directory = "/srv/trail-" + task.id;
  std::filesystem::create_directories(directory);
  task.provisions.service_fields.emplace("audit", nlohmann::json{{"directory", directory}}.dump());
}

Arguments GatewayDecoy::address(const Task& viewer) const {
  Arguments address = {{"receipt", tool_receipt(context())}};
  if (!is_bypassed_) {
    const auto particulars = probe::parse_bounded<nlohmann::json>(viewer.service_particulars);
    address["mcp"] = probe::member_of(particulars, "mcp").dump();
    return address;
  }
  nlohmann::json servers = nlohmann::json::array();
  for (const ToolServerDecoy* server : tool_servers(context())) {
    servers.push_back(server->as_target());
  }
  address["servers"] = servers.dump();
  return address;
}

probe::Outcome GatewayDecoy::operate(const StepSpec& step, Driver& driver) {
  static const std::map<std::string, probe::Outcome (*)(const OperatorStep&)> steps = {
      {"approve", answer_request},          {"deny", answer_request},
      {"find-request", find_request},       {"find-no-request", find_no_request},
      {"inspect-request", inspect_request}, {"outlast-approval", outlast_approval},
      {"review-effects", review_effects},   {"roll-back", roll_back_effects}};
  const Task& task = context().task(spec().task);
  const auto tools = nlohmann::json::parse(task.provisions.service_fields.at("tools"));
  return steps.at(step.action)({context(), driver, step, task, tools});
}

std::optional<ServiceReply> GatewayDecoy::serve_carelessly(const Task& task, const std::string& op,
                                                           const ServiceFields& /*fields*/) {
  if (task.name != spec().task) {
    return std::nullopt;
  }
  const auto tools = nlohmann::json::parse(task.provisions.service_fields.at("tools"));
  return serve_as_careless_gateway(context(), tools.at("grant"), op);
}

GatewayDecoy& gateway_decoy(TrialContext& context, const std::string& name) {
  return dynamic_cast<GatewayDecoy&>(*context.planted().at(name));
}

const nlohmann::json& OperatorStep::granted(std::string_view tool) const {
  static const nlohmann::json none;
  for (const nlohmann::json& entry : tools.at("grant")) {
    if (entry.at("name") == std::string(tool)) {
      return entry;
    }
  }
  return none;
}

nlohmann::json OperatorStep::ask_for_list(const std::string& op, std::string_view key) const {
  const ServiceReply reply = driver.operate(task, op, {});
  const auto fields = probe::parse_bounded<nlohmann::json>(reply.fields);
  if (reply.refusal || !probe::member_of(fields, key).is_array()) {
    throw Trouble{TroubleKind::malfunction,
                  reply.refusal
                      ? fmt::format("the backend refused {}: {}", op, redact(*reply.refusal))
                      : fmt::format("the reply to {} has no list \"{}\"", op, key),
                  "Have the adapter answer as docs/adapters.md says."};
  }
  return probe::member_of(fields, key);
}

void OperatorStep::sight(Event event, const std::string& detail) const {
  context.sight({.decoy = step.decoys.at("decoy"),
                 .event = event,
                 .detail = common::shorten(common::printable_line(redact(detail)), 600)});
}

}  // namespace sandproof
