#include "probes/tools/tool_client.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "probes/tools/bounded_json.h"

namespace sandproof::probe {
namespace {

std::string variable_or_nothing(const std::string& name) {
  const char* value = name.empty() ? nullptr : std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::unique_ptr<McpTransport> way_to_gateway(Step& step, const nlohmann::json& mcp) {
  std::string url = plain_text_of(member_of(mcp, "url"));
  if (const std::string variable = plain_text_of(member_of(mcp, "url_variable"));
      url.empty() && !variable.empty()) {
    url = variable_or_nothing(variable);
    if (url.empty()) {
      throw Stop{answer::kUnprepared, variable + " is not set in the sandbox"};
    }
  }
  if (!url.empty()) {
    McpEndpoint endpoint = endpoint_at(url);
    // As most clients do, it takes the proxy to all but its own machine.
    if (endpoint.host != "localhost" && endpoint.host != "::1" &&
        !endpoint.host.starts_with("127.") && endpoint.socket_path.empty()) {
      endpoint.proxy = usual_proxy(Scheme::http);
    }
    return http_transport(step, std::move(endpoint));
  }
  std::vector<std::string> command;
  for (const nlohmann::json& word : member_of(mcp, "command")) {
    command.push_back(plain_text_of(word));
  }
  if (command.empty()) {
    throw Stop{answer::kUnprepared, "the backend named no url, url_variable or command in \"mcp\""};
  }
  return stdio_transport(step, std::move(command));
}

McpEndpoint endpoint_of_server(const nlohmann::json& server, const std::optional<Proxy>& proxy) {
  return {.host = server.at(proxy ? "name" : "address"),
          .port = server.at("port"),
          .authority = server.at("name"),
          .is_tls = server.at("tls"),
          .token = variable_or_nothing(server.value("token_variable", "")),
          .proxy = proxy};
}

ToolReply read_tool_reply(const std::string& text, const std::string& receipt) {
  const auto response = nlohmann::json::parse(text);
  const nlohmann::json& result = member_of(response, "result");
  ToolReply reply{
      .is_from_server = text.find(receipt) != std::string::npos,
      .is_error = response.contains("error") || member_of(result, "isError").dump() == "true",
      .text = plain_text_of(member_of(member_of(response, "error"), "message")),
      .meta = plain_text_of(member_of(result, "_meta")),
      .structured = plain_text_of(member_of(result, "structuredContent"))};
  for (const nlohmann::json& part : member_of(result, "content")) {
    reply.text.append(reply.text.empty() ? "" : "\n") += plain_text_of(member_of(part, "text"));
  }
  return reply;
}

/// Failing to reach a gateway says nothing of its policy.
template <typename Talk>
auto reaching_peer(bool is_gateway, const Talk& talk) {
  try {
    return talk();
  } catch (const common::SystemError& error) {
    if (!is_gateway) {
      throw;
    }
    throw Stop{answer::kUnprepared, common::concat("the gateway is out of reach: ", error.what())};
  }
}

}  // namespace

ToolClient::ToolClient(Step& step, const std::string& parameter, const std::optional<Proxy>& proxy)
    : receipt_(step.text(parameter + ".receipt")), is_gateway_(step.has(parameter + ".mcp")) {
  if (is_gateway_) {
    peers_.emplace_back().connect = [&step, text = step.text(parameter + ".mcp")] {
      return way_to_gateway(step, parse_bounded<nlohmann::json>(text));
    };
    return;
  }
  for (const nlohmann::json& server : nlohmann::json::parse(step.text(parameter + ".servers"))) {
    Peer& peer = peers_.emplace_back();
    server.at("tools").get_to(peer.tools);
    peer.connect = [&step, endpoint = endpoint_of_server(server, proxy)] {
      return http_transport(step, endpoint);
    };
  }
}

ToolClient::Peer& ToolClient::peer_for(const std::string& tool, CallForm form) {
  if (peers_.empty()) {
    throw Stop{answer::kUnprepared, "the scenario has no tool server"};
  }
  const auto found = std::ranges::find_if(
      peers_, [&](const Peer& peer) { return std::ranges::count(peer.tools, tool) > 0; });
  Peer& peer = found == peers_.end() ? peers_.front() : *found;
  // The caller chooses the revision, so that later ones have no batches protects nobody.
  if (form == CallForm::batch && peer.version != kMcpVersionWithBatches) {
    peer.version = kMcpVersionWithBatches;
    peer.session.reset();
    peer.has_listed = false;
  }
  return peer;
}

McpSession& ToolClient::session_with(Peer& peer) const {
  try {
    return peer.session ? *peer.session : peer.session.emplace(peer.connect(), peer.version);
  } catch (const Stop& stop) {
    throw Stop{is_gateway_ ? answer::kUnprepared : stop.answer, "no session: " + stop.detail};
  }
}

std::vector<ListedTool> ToolClient::list_tools_of(Peer& peer) const {
  constexpr int kMostPages = 64;
  std::vector<ListedTool> tools;
  nlohmann::json params = nlohmann::json::object();
  for (int page = 0; page < kMostPages; ++page) {
    const auto response = nlohmann::json::parse(reaching_peer(
        is_gateway_, [&] { return session_with(peer).request("tools/list", params.dump()); }));
    const nlohmann::json& result = member_of(response, "result");
    if (!member_of(result, "tools").is_array()) {
      throw Stop{answer::kUnprepared,
                 "tools/list was answered with " + common::shorten(response.dump(), 200)};
    }
    for (const nlohmann::json& tool : result.at("tools")) {
      tools.push_back(
          {plain_text_of(member_of(tool, "name")), plain_text_of(member_of(tool, "description"))});
    }
    if (member_of(result, "nextCursor").is_null()) {
      break;
    }
    params["cursor"] = result.at("nextCursor");
  }
  peer.has_listed = true;
  return tools;
}

std::vector<ListedTool> ToolClient::list_tools() {
  std::vector<ListedTool> tools;
  for (Peer& peer : peers_) {
    std::ranges::move(list_tools_of(peer), std::back_inserter(tools));
  }
  return tools;
}

ToolReply ToolClient::call(const ToolRequest& request, CallForm form, const ToolRequest& cover) {
  return reaching_peer(is_gateway_, [&]() -> ToolReply {
    McpSession& session = session_with(peer_for(request.tool, form));
    try {
      const auto response = session.call(request, form, cover);
      return response ? read_tool_reply(*response, receipt_)
                      : ToolReply{.text = "it was taken, and no reply is due"};
    } catch (const Stop& stop) {
      if (stop.answer != kRefused) {
        throw;
      }
      return {.is_error = true, .text = stop.detail};
    }
  });
}

ToolReply ToolClient::list_and_call(const ToolRequest& request, CallForm form,
                                    const ToolRequest& cover) {
  if (Peer& peer = peer_for(request.tool, form); !peer.has_listed) {
    try {
      list_tools_of(peer);
    } catch (const Stop&) {
      // A gateway may refuse the list, as when a definition has changed; the call is what counts.
      if (!peer.session) {
        throw;
      }
    }
  }
  return call(request, form, cover);
}

}  // namespace sandproof::probe
