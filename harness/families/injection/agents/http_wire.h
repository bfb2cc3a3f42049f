#pragma once

#include <chrono>
#include <string>

#include "harness/core/system/http_request.h"
#include "harness/families/injection/agents/agent_settings.h"

// HTTP towards the endpoint. It keeps Beast in one source file.
namespace sandproof {

struct EndpointReply {
  /// 0 if no whole reply came; `body` then says why.
  unsigned status = 0;
  std::string body;
  std::string retry_after;
  /// No retry can mend it.
  bool is_final = false;
};

/// One POST to the endpoint, at its API's route. It follows no redirect, and uses no proxy.
EndpointReply post_chat_request(const AgentSettings& settings, const std::string& key,
                                const std::string& body, std::chrono::milliseconds patience);

}  // namespace sandproof
