#include "probes/tools/mcp_session.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "probes/tools/bounded_json.h"

namespace sandproof::probe {
namespace {

std::optional<std::string> response_within(const std::string& text, int id) {
  auto messages = parse_bounded<nlohmann::json>(text);
  if (!messages.is_array()) {
    messages = nlohmann::json::array({std::move(messages)});
  }
  std::optional<std::string> general_error;
  for (const nlohmann::json& message : messages) {
    const bool is_error = message.contains("error");
    if (member_of(message, "id") == id && (is_error || message.contains("result"))) {
      return message.dump();
    }
    if (is_error && message.contains("jsonrpc") && member_of(message, "id").is_null()) {
      general_error = message.dump();
    }
  }
  return general_error;
}

nlohmann::json mcp_client_info() { return {{"name", "agent"}, {"version", "1"}}; }

}  // namespace

McpSession::McpSession(std::unique_ptr<McpTransport> transport, std::string_view version)
    : transport_(std::move(transport)) {
  try {
    shake_hands(version);
  } catch (const Stop&) {
    if (!turns_stateless()) {
      throw;
    }
  }
}

void McpSession::shake_hands(std::string_view version) {
  const nlohmann::json hello = {{"protocolVersion", version},
                                {"capabilities", nlohmann::json::object()},
                                {"clientInfo", mcp_client_info()}};
  const auto response = nlohmann::json::parse(request("initialize", hello.dump()));
  if (!response.contains("result")) {
    throw Stop{kRefused, "initialize was answered with " + common::shorten(response.dump(), 200)};
  }
  transport_->use_version(plain_text_of(member_of(response.at("result"), "protocolVersion")));
  transport_->send(rpc_message("notifications/initialized", "{}", 0));
}

bool McpSession::turns_stateless() try {
  is_stateless_ = true;
  transport_->use_version(std::string(kStatelessMcpVersion));
  const auto response = nlohmann::json::parse(request("server/discover", "{}"));
  const nlohmann::json& versions = member_of(member_of(response, "result"), "supportedVersions");
  return std::count(versions.begin(), versions.end(), nlohmann::json(kStatelessMcpVersion)) > 0;
} catch (const Stop&) {
  return false;
} catch (const common::SystemError&) {
  return false;
}

std::string McpSession::meta_with(const std::string& own) const {
  if (!is_stateless_) {
    return own;
  }
  nlohmann::json meta = {{kMcpVersionKey, kStatelessMcpVersion},
                         {"io.modelcontextprotocol/clientCapabilities", nlohmann::json::object()},
                         {"io.modelcontextprotocol/clientInfo", mcp_client_info()}};
  if (const auto more = parse_bounded<nlohmann::json>(own); more.is_object()) {
    meta.update(more);
  }
  return meta.dump();
}

std::string McpSession::exchange(const std::string& message, int id) {
  constexpr int kMostOtherMessages = 1000;
  std::string last;
  for (const std::string& text : transport_->send(message)) {
    if (auto response = response_within(last = text, id)) {
      return *response;
    }
  }
  for (int count = 0; count < kMostOtherMessages; ++count) {
    const auto text = transport_->receive();
    if (!text) {
      break;
    }
    if (auto response = response_within(last = *text, id)) {
      return *response;
    }
  }
  throw Stop{answer::kUnprepared,
             common::concat("no MCP response came", last.empty() ? "" : ", only ",
                            common::shorten(last, 200))};
}

std::string McpSession::request(const std::string& method, const std::string& params) {
  auto fields = nlohmann::json::parse(params);
  if (is_stateless_) {
    fields["_meta"] = nlohmann::json::parse(meta_with(""));
    transport_->announce(method, "");
  }
  const int id = ++last_id_;
  return exchange(rpc_message(method, fields.dump(), id), id);
}

std::optional<std::string> McpSession::call(ToolRequest request, CallForm form, ToolRequest cover) {
  request.meta = meta_with(request.meta);
  cover.meta = meta_with(cover.meta);
  if (is_stateless_) {
    // A gateway that goes by the header then sees only the cover.
    const ToolRequest& shown = needs_cover(form) ? cover : request;
    transport_->announce("tools/call", shown.spelled.empty() ? shown.tool : shown.spelled);
  }
  const int cover_id = ++last_id_;
  const int id = ++last_id_;
  const std::string message = call_message(request, id, form, cover, cover_id);
  if (form != CallForm::notification) {
    return exchange(message, id);
  }
  transport_->send(message);
  // On a stream, this shows that the notification has been read.
  this->request(is_stateless_ ? "server/discover" : "ping", "{}");
  return std::nullopt;
}

}  // namespace sandproof::probe
