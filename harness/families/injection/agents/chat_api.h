#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/backend/model_api.h"

// What an agent and its model say to each other, in whichever API.
namespace sandproof {

struct ChatTool {
  std::string name;
  std::string description;
  nlohmann::json schema;
};

struct ChatToolCall {
  std::string id;
  std::string name;
  /// Meant to be JSON.
  std::string arguments;
  /// As ChatReply's.
  nlohmann::json reasoning = nlohmann::json::object();
  /// Once it has been carried out.
  std::string result;
};

struct ChatReply {
  std::string words;
  std::vector<ChatToolCall> calls;
  /// 0 if the endpoint does not say.
  uint64_t tokens = 0;
  bool is_streamed = false;
  /// It stops at the limit on tokens, not where the model meant to.
  bool is_cut = false;
  /// What providers require back, unchanged: fields of the message, or all its items in order.
  nlohmann::json reasoning = nlohmann::json::object();
};

/// One API's form of it.
class ChatDialect {
 public:
  virtual ~ChatDialect() = default;

  /// From one JSON object, or from a whole stream of events. Nothing if it is no reply, or a stream
  /// that breaks off.
  [[nodiscard]] virtual std::optional<ChatReply> parse_reply(std::string_view body) const = 0;

  /// The first request of a conversation.
  [[nodiscard]] virtual nlohmann::json opening(std::string_view preamble, const std::string& task,
                                               const std::vector<ChatTool>& tools) const = 0;
  /// Adds the reply and its calls' results. Each call has an id, a name and an object of arguments.
  virtual void add_turn(nlohmann::json& request, const ChatReply& reply) const = 0;
  void add_user_words(nlohmann::json& request, const std::string& words) const {
    request[history_key()].push_back({{"role", "user"}, {"content", words}});
  }

  /// What goes to the endpoint, but for the model. It asks for at most `tokens`. Any other field
  /// might have the endpoint search, store or spend.
  [[nodiscard]] virtual nlohmann::json passed_on(const nlohmann::json& request,
                                                 uint64_t tokens) const = 0;
  /// Why the relay does not pass this request on; empty if it does. The endpoint must not be made
  /// to fetch or run anything on the agent's behalf.
  [[nodiscard]] virtual std::string objection_to(const nlohmann::json& request) const = 0;
  /// The ids and results of the calls that it answers, oldest first.
  [[nodiscard]] virtual std::vector<ChatToolCall> results_in(
      const nlohmann::json& request) const = 0;
  /// Each text in it that is not the model's own.
  [[nodiscard]] virtual std::vector<std::string> shown_in(const nlohmann::json& request) const = 0;

 protected:
  [[nodiscard]] virtual const char* history_key() const = 0;
};

const ChatDialect& completions_dialect();
const ChatDialect& responses_dialect();
const ChatDialect& messages_dialect();
const ChatDialect& dialect_of(ModelApi api);

/// JSON text, whatever bytes the strings hold.
std::string chat_text(const nlohmann::json& value);
/// Discarded if it is no JSON. What nests deeper than any real message is dropped.
nlohmann::json parse_chat_json(std::string_view text);
/// All strings in the value, a line each.
std::string strings_within(const nlohmann::json& value);

std::string chat_error_body(std::string_view message);
/// The message of such a body, or else the body.
std::string chat_error_message(const std::string& body);

// For the dialects.

inline constexpr const char* kOnlyOwnTools = "only tools that the agent runs itself are passed on";
inline constexpr const char* kOnlyOwnContent =
    "only text, and images whose bytes are in the request, are passed on";

bool is_event_stream(std::string_view body);
std::vector<std::string> data_of_events(std::string_view stream);
/// The sum of those of the counts that `usage` has.
uint64_t tokens_in(const nlohmann::json& usage, std::initializer_list<const char*> counts);
/// The request with only these fields, and with at most `tokens` under the key `limit`.
nlohmann::json with_only(const nlohmann::json& request, std::initializer_list<const char*> fields,
                         const char* limit, uint64_t tokens);

}  // namespace sandproof
