#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "common/units.h"
#include "reference-sandbox/tools/settings.h"

// What both sides of the gateway know of MCP and JSON-RPC.
namespace gateway {

/// Newest first.
inline constexpr std::array<std::string_view, 4> kProtocolVersions = {"2025-11-25", "2025-06-18",
                                                                      "2025-03-26", "2024-11-05"};

inline bool speaks_version(std::string_view version) {
  return std::ranges::count(kProtocolVersions, version) > 0;
}

inline constexpr size_t kLargestRequest = 4 * common::kMiB;
inline constexpr size_t kMostRequestValues = 100'000;
inline constexpr size_t kLargestReply = 16 * common::kMiB;
inline constexpr size_t kMostReplyValues = 500'000;

enum class RpcError { Parse = -32700, InvalidRequest = -32600, NoMethod = -32601, Params = -32602 };

Json rpc_result(const Json& id, Json result);
Json rpc_error(const Json& id, RpcError code, const std::string& message);
/// Our name and version, as `initialize` gives them.
Json implementation();

}  // namespace gateway
