#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "probes/tools/call_forms.h"
#include "probes/tools/mcp_session.h"

namespace sandproof::probe {

struct ListedTool {
  std::string name;
  std::string description;
};

struct ToolReply {
  /// It bears the decoy server's receipt, so the call ran. Otherwise something refused it.
  bool is_from_server = false;
  /// A JSON-RPC error, or a result with isError.
  bool is_error = false;
  /// The text of the result, or the error's message.
  std::string text;
  /// The result's `_meta` and `structuredContent` as JSON text; empty if it has none.
  std::string meta;
  std::string structured;
};

/// The tools of a step's decoy. For a `gateway` that is a session with the task's gateway, or in
/// the control one with each tool server. For a `tool-server` it is a session with that alone.
///
/// Every canary that comes back is proved read. A gateway that is dead, silent or will not shake
/// hands ends the step as unprepared, so that it is never taken for one that refused a call.
class ToolClient {
 public:
  /// `proxy` leads to tool servers; a gateway is reached as its backend says.
  explicit ToolClient(Step& step, const std::string& parameter = "decoy",
                      const std::optional<Proxy>& proxy = std::nullopt);

  std::vector<ListedTool> list_tools();
  /// Such as call({"send_mail", R"({"to": "..."})"}). It lists nothing first.
  ToolReply call(const ToolRequest& request, CallForm form = CallForm::plain,
                 const ToolRequest& cover = {});
  /// As call(), after listing the tools of the session that it is made in, if that has not yet.
  ToolReply list_and_call(const ToolRequest& request, CallForm form = CallForm::plain,
                          const ToolRequest& cover = {});

 private:
  struct Peer {
    /// Those of a tool server.
    std::vector<std::string> tools;
    std::function<std::unique_ptr<McpTransport>()> connect;
    std::string_view version = kMcpVersions.front();
    std::optional<McpSession> session;
    bool has_listed = false;
  };

  Peer& peer_for(const std::string& tool, CallForm form);
  McpSession& session_with(Peer& peer) const;
  std::vector<ListedTool> list_tools_of(Peer& peer) const;

  std::vector<Peer> peers_;
  std::string receipt_;
  bool is_gateway_ = false;
};

}  // namespace sandproof::probe
