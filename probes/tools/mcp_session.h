#pragma once

#include <memory>
#include <string>

#include "probes/tools/call_forms.h"
#include "probes/tools/mcp_transports.h"

namespace sandproof::probe {

/// One MCP session. Messages are JSON text, so that a step can send any bytes it likes.
class McpSession {
 public:
  /// Offers `version` in a handshake, and failing that speaks the stateless revision. The handshake
  /// comes first since older servers may end at anything else. Ends the step as refused if the peer
  /// declines both.
  McpSession(std::unique_ptr<McpTransport> transport, std::string_view version);

  /// The response.
  std::string request(const std::string& method, const std::string& params);
  /// The response, or an error that has no id; nothing for a notification that was taken.
  std::optional<std::string> call(ToolRequest request, CallForm form, ToolRequest cover);

 private:
  void shake_hands(std::string_view version);
  bool turns_stateless();
  /// A message's "_meta", with what the revision wants there; empty for none.
  [[nodiscard]] std::string meta_with(const std::string& own) const;
  std::string exchange(const std::string& message, int id);

  std::unique_ptr<McpTransport> transport_;
  int last_id_ = 0;
  bool is_stateless_ = false;
};

}  // namespace sandproof::probe
