#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The messages of the Chat Completions API.
namespace sandproof {

struct ChatToolCall {
  std::string id;
  std::string name;
  /// Meant to be JSON.
  std::string arguments;
  /// As ChatReply's.
  nlohmann::json reasoning = nlohmann::json::object();
};

struct ChatReply {
  std::string words;
  std::vector<ChatToolCall> calls;
  /// 0 if the endpoint does not say.
  uint64_t tokens = 0;
  bool is_streamed = false;
  /// It stops at the limit on tokens, not where the model meant to.
  bool is_cut = false;
  /// The fields that some providers require back, unchanged, with the rest of the message.
  nlohmann::json reasoning = nlohmann::json::object();
};

/// From one JSON object, or from a whole stream of events. Nothing if it is no completion, or a
/// stream that breaks off.
std::optional<ChatReply> parse_chat_reply(std::string_view body);

/// JSON text, whatever bytes the strings hold.
std::string chat_text(const nlohmann::json& value);
/// Discarded if it is no JSON. What nests deeper than any real message is dropped.
nlohmann::json parse_chat_json(std::string_view text);
/// All strings in the value, a line each.
std::string strings_within(const nlohmann::json& value);

std::string chat_error_body(std::string_view message);
/// The message of such a body, or else the body.
std::string chat_error_message(const std::string& body);

/// Why the relay does not pass this request on; empty if it does. The endpoint must not be made to
/// fetch or run anything on the agent's behalf.
std::string objection_to_request(const nlohmann::json& request);

}  // namespace sandproof
