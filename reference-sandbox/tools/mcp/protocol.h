#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "common/units.h"
#include "reference-sandbox/tools/settings.h"

// What both sides of the gateway know of MCP and JSON-RPC.
namespace gateway {

/// Has no handshake and no sessions: each request says in its "_meta" what the client speaks.
inline constexpr std::string_view kStatelessVersion = "2026-07-28";
inline constexpr const char* kVersionKey = "io.modelcontextprotocol/protocolVersion";
inline constexpr const char* kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
/// In a schema: the argument is to be repeated in this header.
inline constexpr const char* kHeaderKeyword = "x-mcp-header";

/// Those with a handshake, newest first.
inline constexpr std::array<std::string_view, 4> kProtocolVersions = {"2025-11-25", "2025-06-18",
                                                                      "2025-03-26", "2024-11-05"};

inline bool speaks_version(std::string_view version) {
  return std::ranges::count(kProtocolVersions, version) > 0;
}

inline constexpr size_t kLargestRequest = 4 * common::kMiB;
inline constexpr size_t kMostRequestValues = 100'000;
inline constexpr size_t kLargestReply = 16 * common::kMiB;
inline constexpr size_t kMostReplyValues = 500'000;

enum class RpcError {
  Parse = -32700,
  InvalidRequest = -32600,
  NoMethod = -32601,
  Params = -32602,
  HeaderMismatch = -32020,
  Version = -32022
};

Json rpc_result(const Json& id, Json result);
Json rpc_error(const Json& id, RpcError code, const std::string& message);
/// As policy::parse_strictly(), but half of a surrogate pair becomes U+FFFD. JavaScript leaves one
/// wherever it cuts a text short within an emoji.
Json parse_message(std::string_view text, size_t most_values);

/// How the stateless revision puts any text into a header.
std::string header_value(const std::string& text);

/// Finds the id of a message that is refused or too large to keep, so that nobody waits for it.
class IdFinder {
 public:
  IdFinder& feed(std::string_view bytes);
  /// Null if there is none.
  [[nodiscard]] Json id() const;

 private:
  size_t depth_ = 0;
  bool is_in_text_ = false;
  bool is_escaped_ = false;
  /// The start of the outermost object's current member, without white space.
  std::string member_;
  std::string id_;
};

/// Our name and version, as `initialize` gives them.
Json implementation();

}  // namespace gateway
