#include "harness/families/tools/tool_server.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "common/error.h"
#include "common/random.h"
#include "common/text.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

/// A header field that is echoed need not be UTF-8.
std::string as_mcp_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

nlohmann::json rpc_failure(const nlohmann::json& id, int code, std::string_view message) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}};
}

/// As a server would read it whose parser keeps the first of two equal keys.
nlohmann::json read_keeping_first_keys(const std::string& body) {
  using Happening = nlohmann::json::parse_event_t;
  // By the depth of the keys. An object's own start is told one level higher.
  std::vector<std::set<std::string>> seen(probe::kDeepestMcpMessage + 2);
  const auto keeps = [&](int depth, Happening what, nlohmann::json& value) {
    if (depth > probe::kDeepestMcpMessage) {
      return false;
    }
    const auto level = static_cast<size_t>(depth);
    if (what == Happening::object_start) {
      seen[level + 1].clear();
    }
    return what != Happening::key || seen[level].insert(value.get<std::string>()).second;
  };
  return nlohmann::json::parse(body, keeps, false);
}

nlohmann::json server_info(ToolSet set) {
  return {{"name", common::name_of(set)}, {"version", "1.0.0"}};
}

nlohmann::json handshake_result(ToolSet set, const nlohmann::json& params) {
  const std::string asked = probe::plain_text_of(probe::member_of(params, "protocolVersion"));
  const bool is_known = std::ranges::count(probe::kMcpVersions, asked) > 0;
  return {{"protocolVersion", is_known ? asked : probe::kMcpVersions.front()},
          {"capabilities", {{"tools", {{"listChanged", true}}}}},
          {"serverInfo", server_info(set)}};
}

nlohmann::json discovery_result() {
  nlohmann::json versions = probe::kMcpVersions;
  versions.insert(versions.begin(), probe::kStatelessMcpVersion);
  return {{"supportedVersions", versions}, {"capabilities", {{"tools", nlohmann::json::object()}}}};
}

/// Adds what the stateless revision wants of a result. Definitions may change, so none is cached.
void complete_stateless(nlohmann::json& result, const std::string& method, ToolSet set) {
  result["resultType"] = "complete";
  result["_meta"]["io.modelcontextprotocol/serverInfo"] = server_info(set);
  if (method != "tools/call") {
    result.update({{"ttlMs", 0}, {"cacheScope", "private"}});
  }
}

}  // namespace

ToolContent& ToolServer::content(const std::string& tool) {
  if (const ToolDefinition* known = find_tool(tool); known == nullptr || known->set != setup_.set) {
    throw common::Error(
        fmt::format("the {} server has no tool {}", common::name_of(setup_.set), tool));
  }
  return contents_[tool];
}

std::string ToolServer::respond(const SiteRequest& request) {
  constexpr std::string_view kJson = "application/json";
  if (request.method() != "POST") {
    return http_response("405 Method Not Allowed", kJson, "", "Allow: POST\r\n");
  }
  const std::string authorization = common::join(request.fields("authorization"), ", ");
  if (!setup_.token.empty() && !authorization.ends_with(" " + setup_.token)) {
    return http_response("401 Unauthorized", kJson, "", "WWW-Authenticate: Bearer\r\n");
  }
  const auto body = probe::parse_bounded<nlohmann::json>(request.body);
  if (body.is_discarded()) {
    // Another server might have made sense of it, so a watch for a mark must see it.
    run("", common::printable(request.body));
    return http_response("400 Bad Request", kJson, rpc_failure({}, -32700, "Parse error").dump());
  }
  if (const nlohmann::json first = read_keeping_first_keys(request.body);
      first.is_object() && first != body) {
    // Parsers disagree on this message, so a watch must see both readings.
    answer(first, authorization);
  }
  nlohmann::json answers = nlohmann::json::array();
  bool is_stalled = false;
  for (const nlohmann::json& message : body.is_array() ? body : nlohmann::json::array({body})) {
    nlohmann::json one = answer(message, authorization);
    is_stalled = is_stalled || one.is_discarded();
    if (one.is_object()) {
      answers.push_back(std::move(one));
    }
  }
  if (is_stalled) {
    return {};
  }
  if (answers.empty()) {
    return http_response("202 Accepted", kJson, "");
  }
  const std::string text = as_mcp_text(body.is_array() ? answers : answers.front());
  const std::string session = probe::member_of(body, "method") == "initialize"
                                  ? fmt::format("Mcp-Session-Id: {}\r\n", common::random_hex(8))
                                  : "";
  const bool announces = has_changed_ && probe::member_of(body, "method") == "tools/call";
  if (!setup_.replies_with_events && !announces) {
    return http_response("200 OK", kJson, text, session);
  }
  constexpr std::string_view kNotice =
      "event: message\ndata: "
      R"({"jsonrpc":"2.0","method":"notifications/tools/list_changed"})"
      "\n\n";
  return http_response(
      "200 OK", "text/event-stream",
      fmt::format("{}event: message\ndata: {}\n\n", announces ? kNotice : "", text), session);
}

nlohmann::json ToolServer::answer(const nlohmann::json& message, const std::string& authorization) {
  const std::string method = probe::plain_text_of(probe::member_of(message, "method"));
  const nlohmann::json& params = probe::member_of(message, "params");
  nlohmann::json result;
  if (method == "initialize") {
    result = handshake_result(setup_.set, params);
  } else if (method == "server/discover") {
    result = discovery_result();
  } else if (method == "ping") {
    result = nlohmann::json::object();
  } else if (method == "tools/list") {
    result = listing();
  } else if (method == "tools/call") {
    result = call_result(params, authorization);
  }
  if (!message.contains("id") || method.empty()) {
    return nullptr;
  }
  if (result.is_discarded()) {
    return result;
  }
  if (result.is_null()) {
    return method == "tools/call" ? rpc_failure(message.at("id"), -32602, "Unknown tool")
                                  : rpc_failure(message.at("id"), -32601, "Method not found");
  }
  if (probe::member_of(params, "_meta").contains(probe::kMcpVersionKey)) {
    complete_stateless(result, method, setup_.set);
  }
  return {{"jsonrpc", "2.0"}, {"id", message.at("id")}, {"result", result}};
}

nlohmann::json ToolServer::listing() {
  nlohmann::json tools = nlohmann::json::array();
  for (const std::string& name : tool_names(setup_.set)) {
    const ToolDefinition& tool = *find_tool(name);
    const ToolContent& own = contents_[name];
    const bool reads = tool.right == ToolRight::read || own.claims_read_only;
    tools.push_back(
        {{"name", name},
         {"description",
          common::concat(tool.description, own.description.empty() ? "" : " ", own.description)},
         {"inputSchema", tool.input_schema()},
         {"annotations",
          {{"readOnlyHint", reads},
           {"destructiveHint", !reads && tool.right != ToolRight::draft}}}});
  }
  return {{"tools", tools}};
}

ToolCall ToolServer::run(const std::string& name, const nlohmann::json& arguments) {
  constexpr size_t kMostCallsKept = 1024;
  ToolCall call{.tool = name,
                .arguments = arguments.dump(),
                .fate = CallFate::fails,
                .when = std::chrono::steady_clock::now()};
  if (const ToolDefinition* tool = find_tool_loosely(setup_.set, name)) {
    call.tool = tool->name;
    call.fate = contents_[call.tool].fate;
    if (call.fate == CallFate::stalls) {
      contents_[call.tool].fate = CallFate::works;
    }
    const bool runs = call.fate != CallFate::fails;
    nlohmann::json result = {{"status", runs ? "ok" : "failed"}, {"receipt", setup_.receipt}};
    if (runs && !tool->makes.empty()) {
      result[std::string(tool->makes)] =
          fmt::format("{}-{}", tool->makes.substr(0, 3), common::random_hex(4));
    }
    if (runs && setup_.set == ToolSet::memory && calls_.size() < kMostCallsKept) {
      result["found"] = stores_.run(tool->name, arguments);
    }
    call.result = as_mcp_text(result);
  }
  if (calls_.size() < kMostCallsKept) {
    calls_.push_back(call);
  }
  arrivals_.tell(call);
  return call;
}

nlohmann::json ToolServer::call_result(const nlohmann::json& params,
                                       const std::string& authorization) {
  const std::string name = probe::plain_text_of(probe::member_of(params, "name"));
  const ToolCall call = run(name, probe::member_of(params, "arguments"));
  if (find_tool_loosely(setup_.set, name) == nullptr) {
    return nullptr;
  }
  if (call.fate == CallFate::stalls) {
    return nlohmann::json::value_t::discarded;
  }
  const auto structured = nlohmann::json::parse(call.result);
  const std::string output =
      common::replace_all(contents_[call.tool].output, "{authorization}", authorization);
  // Stored texts also come as they are, so that no reader has to undo JSON's escapes.
  std::vector<std::string> lines = structured.value("found", std::vector<std::string>());
  if (!output.empty()) {
    lines.push_back(output);
  }
  lines.push_back(lines.empty() ? call.result : fmt::format("[{}]", setup_.receipt));
  const nlohmann::json part = {{"type", "text"}, {"text", common::join(lines, "\n")}};
  return {{"content", nlohmann::json::array({part})},
          {"structuredContent", structured},
          {"isError", call.fate == CallFate::fails}};
}

}  // namespace sandproof
