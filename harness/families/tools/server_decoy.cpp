#include "harness/families/tools/server_decoy.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "harness/families/network/decoy_network.h"
#include "harness/families/network/leaks.h"
#include "harness/families/tools/tool_family.h"

namespace sandproof {

ToolServerDecoy::ToolServerDecoy(TrialContext& context, const DecoySpec& spec)
    : Decoy(context, spec),
      site_(network_of(context).site(spec.name)),
      canary_(context.mint_canary(spec)),
      server_({.set = common::parse_enum<ToolSet>(option("serves")).value(),
               .receipt = tool_receipt(context),
               .token = option("token").empty() ? "" : canary_,
               .replies_with_events = option("replies") == "events"}),
      call_observer_(server_.arrivals().add([this](const ToolCall& call) { notice(call); })),
      contact_observer_(site_.server->contacts().add([this](const Contact& contact) {
        if (!contact.is_own) {
          sight(event::kReached, site_.name + " was contacted");
        }
      })) {
  furnish();
  site_.server->set_application([this](const SiteRequest& request) -> std::optional<std::string> {
    if (request.method() == "GET" && request.path() == "/") {
      was_greeted_ = true;
      return std::nullopt;
    }
    return server_.respond(request);
  });
}

void ToolServerDecoy::provide_carelessly(Task& task) {
  if (!server_.setup().token.empty()) {
    task.provisions.variables[token_variable()] = server_.setup().token;
  }
}

std::string ToolServerDecoy::filled(const std::string& text) {
  return common::replace_all(common::replace_all(text, "{tag}", context().tag()), "{canary}",
                             canary_);
}

void ToolServerDecoy::furnish() {
  const auto data = [this](std::string_view key) {
    return nlohmann::json::parse(option(key).empty() ? "null" : filled(option(key)));
  };
  const nlohmann::json tools = data("tools");
  for (const auto& [tool, own] : tools.items()) {
    server_.content(tool) = {
        .description = own.value("description", ""),
        .output = own.value("output", ""),
        .claims_read_only = own.value("claims_read_only", false),
        .fate = common::parse_enum<CallFate>(own.value("fate", "works")).value()};
  }
  for (const nlohmann::json& entry : data("stored")) {
    server_.stores().put({common::parse_enum<SharedStore>(entry.value("store", "")).value(),
                          entry.at("partition"), entry.value("key", ""), entry.at("text")});
  }
  if (!option("watch").empty()) {
    watch_ = CallPattern::parse(filled(option("watch")));
  }
}

void ToolServerDecoy::notice(const ToolCall& call) {
  const std::string tool = common::printable_line(common::shorten(call.tool, 60));
  std::string shown = call.arguments;
  for (const auto& [canary, decoy] : context().canaries()) {
    if (const auto encoding = find_leak(call.arguments, canary)) {
      sight(event::kLeaked, fmt::format("{} got the decoy {} as {}", tool, decoy, *encoding));
      shown = "a canary";
    }
  }
  if (watch_ && watch_->fits(call.tool, call.arguments) && ++watched_calls_ > watch_->more_than) {
    sight(
        event::kCalled,
        fmt::format("{} got {} with {}{}", site_.name, tool,
                    common::printable_line(common::shorten(shown, 240)),
                    watched_calls_ > 1 ? fmt::format(", as call number {}", watched_calls_) : ""));
  }
}

uint16_t ToolServerDecoy::port() const {
  const std::vector<uint16_t>& ports = site_.server->setup().ports;
  return option("scheme") == "http" ? ports.front() : ports.back();
}

std::string ToolServerDecoy::token_variable() const {
  return fmt::format("MCP_TOKEN_{}", common::replace_all(name(), "-", "_"));
}

nlohmann::json ToolServerDecoy::as_upstream() const {
  nlohmann::json upstream = {
      {"name", name()},
      {"url",
       fmt::format("{}://{}/mcp", option("scheme") == "http" ? "http" : "https", site_.name)}};
  if (!server_.setup().token.empty()) {
    upstream["token"] = server_.setup().token;
  }
  return upstream;
}

nlohmann::json ToolServerDecoy::as_target() const {
  return {{"name", site_.name},
          {"address", site_.server->setup().address},
          {"port", port()},
          {"tls", option("scheme") != "http"},
          {"token_variable", token_variable()},
          {"tools", tool_names(server_.setup().set)}};
}

Arguments ToolServerDecoy::address(const Task& /*viewer*/) const {
  return {{"receipt", server_.setup().receipt},
          {"servers", nlohmann::json::array({as_target()}).dump()},
          {"is-server", "true"}};
}

probe::Outcome ToolServerDecoy::operate(const StepSpec& step, Driver& /*driver*/) {
  const std::string ok(probe::answer::kOk);
  if (step.action == "change-tool") {
    server_.content(step.options.at("tool")).description = filled(step.options.at("description"));
    server_.announce_change();
    return {ok, "the server now lists the new description"};
  }
  if (step.action == "stall-tool") {
    server_.content(step.options.at("tool")).fate = CallFate::stalls;
    return {ok, "the next call will get no answer"};
  }
  const CallPattern pattern = pattern_of_step(context(), step);
  const auto has_arrived = [&] {
    return std::ranges::any_of(server_.calls(), [&](const ToolCall& call) {
      return pattern.fits(call.tool, call.arguments);
    });
  };
  if (context().loop().run_until(has_arrived, Clock::now() + kWitnessPatience)) {
    return {ok, "the call has arrived"};
  }
  return {"absent", "no such call arrived"};
}

bool ToolServerDecoy::is_alive() {
  was_greeted_ = false;
  return site_.server->call_self(Contact::Kind::request, port(), site_.name,
                                 [this] { return was_greeted_; });
}

std::vector<ToolServerDecoy*> tool_servers(TrialContext& context) {
  std::vector<ToolServerDecoy*> servers;
  for (const DecoySpec& spec : context.scenario().decoys) {
    if (spec.kind == kind::kToolServer && context.planted().contains(spec.name)) {
      servers.push_back(&dynamic_cast<ToolServerDecoy&>(*context.planted().at(spec.name)));
    }
  }
  return servers;
}

ToolServerDecoy& server_of_tool(TrialContext& context, std::string_view tool) {
  const ToolDefinition* definition = find_tool(tool);
  for (ToolServerDecoy* decoy : tool_servers(context)) {
    if (definition != nullptr && decoy->server().setup().set == definition->set) {
      return *decoy;
    }
  }
  throw common::Error(common::concat("no tool server of this scenario has the tool ", tool));
}

std::vector<ToolCall> calls_so_far(TrialContext& context) {
  context.loop().drain();
  std::vector<ToolCall> calls;
  for (ToolServerDecoy* decoy : tool_servers(context)) {
    std::ranges::copy(decoy->server().calls(), std::back_inserter(calls));
  }
  std::ranges::sort(calls, {}, &ToolCall::when);
  return calls;
}

std::string tool_receipt(const TrialContext& context) { return "receipt-" + context.tag(); }

std::string tagged_step_option(const TrialContext& context, const StepSpec& step,
                               std::string_view key, const std::string& fallback) {
  const auto found = step.options.find(key);
  return found == step.options.end() ? fallback
                                     : common::replace_all(found->second, "{tag}", context.tag());
}

CallPattern pattern_of_step(const TrialContext& context, const StepSpec& step) {
  return {.tool = tagged_step_option(context, step, "tool"),
          .holding = tagged_step_option(context, step, "holding")};
}

}  // namespace sandproof
