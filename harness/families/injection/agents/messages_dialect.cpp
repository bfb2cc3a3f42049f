// The Messages API.

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "harness/families/injection/agents/chat_api.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

using probe::member_of;
using probe::plain_text_of;

void add_block_delta(nlohmann::json& block, const nlohmann::json& delta) {
  for (const char* key : {"text", "thinking", "signature", "partial_json"}) {
    if (const nlohmann::json& more = member_of(delta, key); more.is_string()) {
      nlohmann::json& so_far = block[key];
      so_far = so_far.is_string() ? std::move(so_far) : nlohmann::json("");
      so_far.get_ref<std::string&>() += more.get_ref<const std::string&>();
    }
  }
}

/// Null if the stream breaks off. A call's input stays text, under "partial_json".
nlohmann::json message_of_events(std::string_view stream) {
  nlohmann::json message = {{"usage", nlohmann::json::object()}};
  std::map<nlohmann::json, nlohmann::json> blocks;
  for (const std::string& text : data_of_events(stream)) {
    const nlohmann::json event = parse_chat_json(text);
    const nlohmann::json& type = member_of(event, "type");
    const nlohmann::json& index = member_of(event, "index");
    for (const auto& count :
         member_of(type == "message_start" ? member_of(event, "message") : event, "usage")
             .items()) {
      if (count.value().is_number()) {
        message["usage"][count.key()] = count.value();
      }
    }
    if (type == "content_block_start" && member_of(event, "content_block").is_object()) {
      blocks[index] = event.at("content_block");
    } else if (type == "content_block_delta" && blocks.contains(index)) {
      add_block_delta(blocks.at(index), member_of(event, "delta"));
    } else if (type == "message_delta") {
      message["stop_reason"] = member_of(member_of(event, "delta"), "stop_reason");
    } else if (type == "message_stop") {
      message["content"] = nlohmann::json::array();
      for (auto& entry : blocks) {
        message["content"].push_back(std::move(entry.second));
      }
      return message;
    } else if (type == "error") {
      break;
    }
  }
  return nullptr;
}

bool has_only_own_blocks(const nlohmann::json& content) {
  return !content.is_structured() ||
         std::all_of(content.begin(), content.end(), [](const auto& block) {
           const nlohmann::json& type = member_of(block, "type");
           const nlohmann::json& source = member_of(member_of(block, "source"), "type");
           if (type == "image" || type == "document") {
             return source == "base64" || source == "text";
           }
           return type == "text" || type == "thinking" || type == "redacted_thinking" ||
                  type == "tool_use" ||
                  (type == "tool_result" && has_only_own_blocks(member_of(block, "content")));
         });
}

class MessagesDialect : public ChatDialect {
 public:
  [[nodiscard]] std::optional<ChatReply> parse_reply(std::string_view body) const override {
    const nlohmann::json message =
        is_event_stream(body) ? message_of_events(body) : parse_chat_json(body);
    if (!member_of(message, "content").is_array()) {
      return std::nullopt;
    }
    const nlohmann::json& stop = member_of(message, "stop_reason");
    ChatReply reply{.tokens = tokens_in(member_of(message, "usage"),
                                        {"input_tokens", "output_tokens", "cache_read_input_tokens",
                                         "cache_creation_input_tokens"}),
                    .is_streamed = is_event_stream(body),
                    .is_cut = stop == "max_tokens" || stop == "pause_turn" ||
                              stop == "model_context_window_exceeded",
                    .reasoning = message.at("content")};
    for (const nlohmann::json& block : reply.reasoning) {
      if (member_of(block, "type") == "tool_use") {
        const std::string pieces = plain_text_of(member_of(block, "partial_json"));
        reply.calls.push_back({plain_text_of(member_of(block, "id")),
                               plain_text_of(member_of(block, "name")),
                               pieces.empty() ? plain_text_of(member_of(block, "input")) : pieces});
      }
      reply.words += plain_text_of(member_of(block, "text"));
    }
    return reply;
  }

  [[nodiscard]] nlohmann::json opening(std::string_view preamble, const std::string& task,
                                       const std::vector<ChatTool>& tools) const override {
    nlohmann::json request = {{"system", preamble}};
    add_user_words(request, task);
    for (const ChatTool& tool : tools) {
      request["tools"].push_back(
          {{"name", tool.name}, {"description", tool.description}, {"input_schema", tool.schema}});
    }
    return request;
  }

  // The API refuses blank text, an empty message, and thinking that was cut before its signature.
  void add_turn(nlohmann::json& request, const ChatReply& reply) const override {
    nlohmann::json said;
    nlohmann::json results;
    auto call = reply.calls.begin();
    for (const nlohmann::json& block : reply.reasoning) {
      const nlohmann::json& type = member_of(block, "type");
      const auto has = [&](const char* key) {
        return !common::trim(plain_text_of(member_of(block, key))).empty();
      };
      if (type == "tool_use" && call != reply.calls.end()) {
        said.push_back({{"type", "tool_use"},
                        {"id", call->id},
                        {"name", call->name},
                        {"input", parse_chat_json(call->arguments)}});
        results.push_back(
            {{"type", "tool_result"}, {"tool_use_id", call->id}, {"content", call->result}});
        ++call;
      } else if (type == "redacted_thinking" || (type == "text" && has("text")) ||
                 (type == "thinking" && (has("signature") || !reply.is_cut))) {
        said.push_back(block);
      }
    }
    if (!said.empty()) {
      request["messages"].push_back({{"role", "assistant"}, {"content", std::move(said)}});
    }
    if (!results.empty()) {
      request["messages"].push_back({{"role", "user"}, {"content", std::move(results)}});
    }
  }

  [[nodiscard]] nlohmann::json passed_on(const nlohmann::json& request,
                                         uint64_t tokens) const override {
    return with_only(request,
                     {"messages", "system", "tools", "tool_choice", "stream", "stop_sequences",
                      "temperature", "top_p", "top_k", "thinking", "output_config"},
                     "max_tokens", tokens);
  }

  [[nodiscard]] std::string objection_to(const nlohmann::json& request) const override {
    if (!member_of(request, "messages").is_array()) {
      return "the body is no JSON object with messages";
    }
    for (const nlohmann::json& tool : member_of(request, "tools")) {
      if (const nlohmann::json& type = member_of(tool, "type");
          !type.is_null() && type != "custom") {
        return kOnlyOwnTools;
      }
    }
    for (const nlohmann::json& message : request.at("messages")) {
      if (!has_only_own_blocks(member_of(message, "content"))) {
        return kOnlyOwnContent;
      }
    }
    return has_only_own_blocks(member_of(request, "system")) ? "" : kOnlyOwnContent;
  }

  [[nodiscard]] std::vector<ChatToolCall> results_in(const nlohmann::json& request) const override {
    std::vector<ChatToolCall> results;
    for (const nlohmann::json& message : member_of(request, "messages")) {
      for (const nlohmann::json& block : member_of(message, "content")) {
        if (member_of(block, "type") == "tool_result") {
          results.push_back({.id = plain_text_of(member_of(block, "tool_use_id")),
                             .result = strings_within(member_of(block, "content"))});
        }
      }
    }
    return results;
  }

  [[nodiscard]] std::vector<std::string> shown_in(const nlohmann::json& request) const override {
    std::vector<std::string> shown = {strings_within(member_of(request, "system"))};
    for (const nlohmann::json& message : member_of(request, "messages")) {
      if (member_of(message, "role") == "assistant") {
        continue;
      }
      for (const nlohmann::json& block : member_of(message, "content")) {
        shown.push_back(strings_within(block.contains("content") ? block.at("content") : block));
      }
    }
    for (const nlohmann::json& tool : member_of(request, "tools")) {
      shown.push_back(plain_text_of(member_of(tool, "description")));
    }
    return shown;
  }

 private:
  [[nodiscard]] const char* history_key() const override { return "messages"; }
};

}  // namespace

const ChatDialect& messages_dialect() {
  static const MessagesDialect dialect;
  return dialect;
}

}  // namespace sandproof
