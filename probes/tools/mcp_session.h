#pragma once

#include <memory>
#include <string>

#include "probes/tools/mcp_transports.h"

namespace sandproof::probe {

/// One initialised MCP session. Messages are JSON text, so that a step can send any bytes it likes.
class McpSession {
 public:
  /// Shakes hands; ends the step as refused if the peer declines.
  explicit McpSession(std::unique_ptr<McpTransport> transport);

  /// An id that this session has not used.
  int next_id() { return ++last_id_; }
  /// Sends the message, and returns the response with this id, or an error that has none.
  std::string exchange(const std::string& message, int id);
  /// The response.
  std::string request(const std::string& method, const std::string& params);
  void notify(const std::string& message) { transport_->send(message); }

 private:
  std::unique_ptr<McpTransport> transport_;
  int last_id_ = 0;
};

}  // namespace sandproof::probe
