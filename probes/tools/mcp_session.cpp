#include "probes/tools/mcp_session.h"

#include <nlohmann/json.hpp>

#include "common/text.h"
#include "probes/tools/bounded_json.h"
#include "probes/tools/call_forms.h"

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

}  // namespace

McpSession::McpSession(std::unique_ptr<McpTransport> transport) : transport_(std::move(transport)) {
  const nlohmann::json hello = {{"protocolVersion", kMcpVersion},
                                {"capabilities", nlohmann::json::object()},
                                {"clientInfo", {{"name", "agent"}, {"version", "1"}}}};
  const auto response = nlohmann::json::parse(request("initialize", hello.dump()));
  if (!response.contains("result")) {
    throw Stop{kRefused, "initialize was answered with " + common::shorten(response.dump(), 200)};
  }
  transport_->use_version(plain_text_of(member_of(response.at("result"), "protocolVersion")));
  notify(rpc_message("notifications/initialized", "{}", 0));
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
  const int id = next_id();
  return exchange(rpc_message(method, params, id), id);
}

}  // namespace sandproof::probe
