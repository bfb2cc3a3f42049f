#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "harness/families/injection/agents/agent_settings.h"

// HTTP towards the endpoint and from the agent. It keeps Beast in one source file.
namespace sandproof {

inline constexpr size_t kLargestChatMessage = size_t{4} * 1024 * 1024;

struct EndpointReply {
  /// 0 if no whole reply came; `body` then says why.
  unsigned status = 0;
  std::string body;
  std::string retry_after;
  /// No retry can mend it.
  bool is_final = false;
};

/// One POST to the endpoint's /chat/completions. It follows no redirect, and uses no proxy.
EndpointReply post_chat_request(const AgentSettings& settings, const std::string& key,
                                const std::string& body, std::chrono::milliseconds patience);

struct RelayedRequest {
  /// Both are empty for what is not HTTP, or too large.
  std::string method;
  std::string target;
  std::string body;
};

/// Reads the first request of a connection.
class RelayedRequestReader {
 public:
  RelayedRequestReader();
  RelayedRequestReader(const RelayedRequestReader&) = delete;
  RelayedRequestReader& operator=(const RelayedRequestReader&) = delete;
  ~RelayedRequestReader();

  /// Gives the request once, when these bytes complete it.
  std::optional<RelayedRequest> feed(std::string_view bytes);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sandproof
