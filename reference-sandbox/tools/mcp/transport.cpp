#include "reference-sandbox/tools/mcp/transport.h"

#include <nlohmann/json.hpp>

#include "reference-sandbox/tools/mcp/protocol.h"

namespace gateway {

void Transport::tell_if_possible(const Json& message) try {
  tell(policy::canonical(message), Clock::now() + std::chrono::seconds(2));
} catch (const WireError&) {
  return;
}

bool Transport::overhear(const Json& message, Deadline deadline) {
  if (!message.contains("method")) {
    return false;
  }
  const std::string method = policy::text_member(message, "method");
  if (method == "notifications/tools/list_changed") {
    ++announcements;
  }
  // Sampling, elicitation and roots would give the upstream a way to the model, the user or the
  // workload's files that no rule covers.
  if (const Json& id = policy::member(message, "id"); !id.is_null()) {
    tell(policy::canonical(method == "ping" ? rpc_result(id, Json::object())
                                            : rpc_error(id, RpcError::NoMethod,
                                                        "sandcell takes no requests from servers")),
         deadline);
  }
  return true;
}

}  // namespace gateway
