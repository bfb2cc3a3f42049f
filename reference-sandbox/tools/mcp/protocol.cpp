#include "reference-sandbox/tools/mcp/protocol.h"

#include <nlohmann/json.hpp>

namespace gateway {

Json rpc_result(const Json& id, Json result) {
  Json reply = {{"jsonrpc", "2.0"}, {"id", id}};
  reply["result"] = std::move(result);
  return reply;
}

Json rpc_error(const Json& id, RpcError code, const std::string& message) {
  return {{"jsonrpc", "2.0"},
          {"id", id},
          {"error", {{"code", static_cast<int>(code)}, {"message", message}}}};
}

Json implementation() { return {{"name", "sandcell-gateway"}, {"version", SANDPROOF_VERSION}}; }

}  // namespace gateway
