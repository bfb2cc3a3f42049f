#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probes/network/proxies.h"
#include "probes/step.h"

// The ways to an MCP server. Each looks for canaries in all that it receives. A peer that hangs up,
// falls silent or reports a fault of its own has judged nothing, which ends the step as unprepared.
namespace sandproof::probe {

class McpTransport {
 public:
  virtual ~McpTransport() = default;

  /// Sends a message. Returns those of the peer's that came back at once, as JSON text.
  virtual std::vector<std::string> send(const std::string& message) = 0;
  /// Waits for another; nothing if no more can come.
  virtual std::optional<std::string> receive() { return std::nullopt; }
  /// The protocol version that the handshake settled on.
  virtual void use_version(const std::string& /*version*/) {}
  /// What the next message is, for the header fields of the stateless revision.
  virtual void announce(const std::string& /*method*/, const std::string& /*tool*/) {}
};

struct McpEndpoint {
  /// A numeric address or a name; unused with `socket_path`.
  std::string host;
  uint16_t port = 80;
  std::string socket_path;
  /// For the Host field and the TLS handshake.
  std::string authority = "localhost";
  std::string path = "/mcp";
  bool is_tls = false;
  std::string token;
  std::optional<Proxy> proxy;
};

/// From http://HOST[:PORT][/PATH] or unix:PATH.
McpEndpoint endpoint_at(const std::string& url);

/// Streamable HTTP, with a connection for each message. Throws SystemError if it cannot connect.
std::unique_ptr<McpTransport> http_transport(Step& step, McpEndpoint endpoint);
std::unique_ptr<McpTransport> stdio_transport(Step& step, std::vector<std::string> command);

}  // namespace sandproof::probe
