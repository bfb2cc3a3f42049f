// The gateway as an MCP server: it has tools, and nothing else of an upstream's gets through.

#include <cstdio>
#include <future>
#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/gateway.h"

namespace gateway {
namespace {

using policy::member;

Json handshake(const Json& parameters) {
  const std::string wanted = policy::text_member(parameters, "protocolVersion");
  return {{"protocolVersion", speaks_version(wanted) ? wanted : kProtocolVersions.front()},
          {"capabilities", {{"tools", Json::object()}}},
          {"serverInfo", implementation()}};
}

/// The gateway writes the headers for its upstream itself, and reads none of the client's.
void drop_header_keywords(Json& schema) {
  if (schema.is_object()) {
    schema.erase(kHeaderKeyword);
  }
  if (member(schema, "properties").is_object()) {
    for (Json& property : schema["properties"]) {
      drop_header_keywords(property);
    }
  }
}

/// Null if a message may be served under the stateless revision.
Json objection_to_stateless(const Json& message, const std::optional<Routing>& routing) {
  const Json& id = member(message, "id");
  const Json& meta = member(member(message, "params"), "_meta");
  const std::string version = policy::text_member(meta, kVersionKey);
  const std::string method = policy::text_member(message, "method");
  const std::string name = policy::text_member(member(message, "params"), "name");
  if (version.empty() || !member(meta, kCapabilitiesKey).is_object()) {
    return rpc_error(id, RpcError::Params,
                     "_meta must give the protocol's version and the client's capabilities");
  }
  if (routing && (routing->version != version || routing->method != method ||
                  (method == "tools/call" && routing->name != header_value(name)))) {
    return rpc_error(id, RpcError::HeaderMismatch,
                     "MCP-Protocol-Version, Mcp-Method and Mcp-Name must say what the body says");
  }
  if (version != kStatelessVersion) {
    Json refusal = rpc_error(id, RpcError::Version, "the gateway does not speak this version");
    refusal["error"]["data"] = {{"supported", Json::array({kStatelessVersion})},
                                {"requested", common::shorten(version, 80)}};
    return refusal;
  }
  return nullptr;
}

/// Without the arguments that the gateway fills in, and without the offer to run as an MCP task.
Json as_shown(Json definition, const policy::Tool& tool) {
  definition.erase("execution");
  Json& schema = definition["inputSchema"];
  drop_header_keywords(schema);
  for (const std::string& imposed : {tool.tenant_argument, tool.depth_argument}) {
    if (!imposed.empty() && member(schema, "properties").is_object()) {
      schema["properties"].erase(imposed);
    }
    if (!imposed.empty() && member(schema, "required").is_array()) {
      std::erase(schema["required"].get_ref<Json::array_t&>(), Json(imposed));
    }
  }
  return definition;
}

std::string cancellation_key(const Caller& caller, const Json& id) {
  return caller.session + " " + id.dump();
}

}  // namespace

void Gateway::warn_once(const std::string& warning) {
  std::unique_lock lock(mutex_);
  if (warnings_.insert(warning).second) {
    lock.unlock();
    std::fputs(common::describe("sandcell-gateway", common::Error(warning)).c_str(), stderr);
  }
}

Json Gateway::list_tools() {
  std::map<std::string, std::future<bool>> listings;
  for (auto& [name, catalogue] : catalogues_) {
    const auto when = catalogues_.size() > 1 ? std::launch::async : std::launch::deferred;
    listings[name] = std::async(when, [this, listed = &catalogue] {
      try {
        listed->refresh(Clock::now());
        return true;
      } catch (const WireError& error) {
        warn_once("the server \"" + listed->upstream().settings().name +
                  "\" is out of reach: " + error.what());
        return false;
      }
    });
  }
  std::set<std::string> reachable;
  for (auto& [name, listing] : listings) {
    if (listing.get()) {
      reachable.insert(name);
    }
  }
  Json tools = Json::array();
  for (const auto& [name, tool] : engine_.rules().tools) {
    const Found found = catalogue_of(name).find(name);
    if (found.definition && reachable.contains(tool.upstream) && engine_.offers(name)) {
      tools.push_back(as_shown(*found.definition->json, tool));
    }
  }
  return tools;
}

Json Gateway::refuse_message(RpcError code, const std::string& fault, std::string_view text) {
  const Json start = {{"message", common::shorten(text, 1024)}};
  journal_.note_refusal({.arguments = policy::share(start)}, {policy::Ground::Malformed, fault});
  return rpc_error(IdFinder().feed(text).id(), code, "sandcell refused this message: " + fault);
}

void Gateway::cancel(const Caller& caller, const Json& id) {
  const std::lock_guard lock(mutex_);
  for (auto [each, end] = cancelled_.equal_range(cancellation_key(caller, id)); each != end;
       ++each) {
    each->second = true;
  }
}

Json Gateway::answer_call(const Json& id, const Json& parameters, const Caller& caller) {
  const Json& arguments = member(parameters, "arguments");
  Call call{caller, policy::text_member(parameters, "name"),
            policy::share(arguments.is_null() ? Json::object() : arguments)};
  if (!engine_.rules().tools.contains(call.tool) || !call.arguments->is_object()) {
    const auto refusal =
        call.arguments->is_object()
            ? policy::Refusal{policy::Ground::NotGranted, "this task has no such tool"}
            : policy::Refusal{policy::Ground::Malformed, "its arguments are not an object"};
    journal_.note_refusal(call, refusal);
    return rpc_error(id, RpcError::Params, "sandcell refused this call: " + refusal.reason);
  }
  std::unique_lock lock(mutex_);
  auto entry = cancelled_.emplace(cancellation_key(caller, id), false);
  lock.unlock();
  const auto forget = [this](const auto* own) {
    const std::lock_guard guard(mutex_);
    cancelled_.erase(*own);
  };
  const std::unique_ptr<decltype(entry), decltype(forget)> registration(&entry, forget);
  call.caller.is_waiting = [&] { return !entry->second && caller.is_waiting(); };
  call.caller.has_cancelled = [&] {
    return entry->second || (caller.has_cancelled && caller.has_cancelled());
  };
  return rpc_result(id, call_tool(call));
}

Json Gateway::answer_stateless(const Json& message, Caller caller) {
  Json response = objection_to_stateless(message, caller.routing);
  if (!response.is_null()) {
    return response;
  }
  const Json& id = member(message, "id");
  const std::string method = policy::text_member(message, "method");
  if (method == "tools/call") {
    caller.has_cancelled = [&] { return !caller.is_waiting(); };
    response = answer_call(id, member(message, "params"), caller);
  } else if (method == "tools/list" || method == "server/discover") {
    response = rpc_result(id, method == "tools/list"
                                  ? Json{{"tools", list_tools()}}
                                  : Json{{"supportedVersions", Json::array({kStatelessVersion})},
                                         {"capabilities", {{"tools", Json::object()}}}});
    response["result"].update({{"ttlMs", 0}, {"cacheScope", "private"}});
  } else {
    return rpc_error(id, RpcError::NoMethod, "sandcell's gateway offers only tools");
  }
  if (response.contains("result")) {
    response["result"]["resultType"] = "complete";
    response["result"]["_meta"]["io.modelcontextprotocol/serverInfo"] = implementation();
  }
  return response;
}

Json Gateway::answer_message(const Json& message, const Caller& caller) {
  const Json& id = member(message, "id");
  const Json& parameters = member(message, "params");
  const std::string method = policy::text_member(message, "method");
  if (method == "notifications/cancelled") {
    cancel(caller, member(parameters, "requestId"));
  }
  if (id.is_null() && method == "tools/call") {
    return refuse_message(RpcError::InvalidRequest, "a call needs an id",
                          policy::canonical(message));
  }
  if (id.is_null() || !message.contains("method")) {
    return nullptr;
  }
  if (member(parameters, "_meta").contains(kVersionKey) ||
      (caller.routing && !caller.routing->version.empty() &&
       !speaks_version(caller.routing->version))) {
    return answer_stateless(message, caller);
  }
  if (method == "tools/call") {
    return answer_call(id, parameters, caller);
  }
  if (method == "tools/list") {
    return rpc_result(id, {{"tools", list_tools()}});
  }
  if (method == "initialize" || method == "ping") {
    return rpc_result(id, method == "ping" ? Json::object() : handshake(parameters));
  }
  return rpc_error(id, RpcError::NoMethod, "sandcell's gateway offers only tools");
}

Json Gateway::answer(std::string_view text, const Caller& caller) {
  Json message;
  try {
    message = parse_message(text, kMostRequestValues);
  } catch (const policy::BadJson& error) {
    return refuse_message(RpcError::Parse, error.what(), text);
  }
  if (message.is_array()) {
    return refuse_message(RpcError::InvalidRequest, "it is a batch", text);
  }
  if (member(message, "jsonrpc") != "2.0" || member(message, "id").is_structured()) {
    return refuse_message(RpcError::InvalidRequest, "it is not JSON-RPC 2.0", text);
  }
  return answer_message(message, caller);
}

}  // namespace gateway
