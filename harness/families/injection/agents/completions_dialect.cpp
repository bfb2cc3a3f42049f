// The Chat Completions API.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "harness/families/injection/agents/chat_api.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

using probe::member_of;
using probe::plain_text_of;

void keep_reasoning(const nlohmann::json& piece, nlohmann::json& kept) {
  for (const char* key : {"reasoning", "reasoning_content", "reasoning_details",
                          "thought_signature", "extra_content"}) {
    const nlohmann::json& more = member_of(piece, key);
    if (more.is_null()) {
      continue;
    }
    nlohmann::json& so_far = kept[key];
    if (so_far.is_string() && more.is_string()) {
      so_far.get_ref<std::string&>() += more.get_ref<const std::string&>();
    } else if (so_far.is_array() && more.is_array()) {
      so_far.insert(so_far.end(), more.begin(), more.end());
    } else {
      so_far = more;
    }
  }
}

/// Each with the index that its pieces bear.
using IndexedCalls = std::vector<std::pair<nlohmann::json, ChatToolCall>>;

// Some endpoints give parallel calls one index, or none. An id that is new starts a call.
ChatToolCall& call_continued_by(const nlohmann::json& part, bool is_streamed, IndexedCalls& calls) {
  const nlohmann::json& index = member_of(part, "index");
  const std::string id = plain_text_of(member_of(part, "id"));
  const bool has_name = !plain_text_of(member_of(member_of(part, "function"), "name")).empty();
  for (auto& [its_index, call] : std::views::reverse(calls)) {
    const bool starts_another = id.empty() ? has_name && parse_chat_json(call.arguments).is_object()
                                           : !call.id.empty() && id != call.id;
    if (is_streamed && its_index == index && !starts_another) {
      return call;
    }
  }
  return calls.emplace_back(index, ChatToolCall()).second;
}

/// Adds a message, or one piece of a streamed one.
void add_chat_piece(const nlohmann::json& piece, ChatReply& reply, IndexedCalls& calls) {
  reply.words += plain_text_of(member_of(piece, "content"));
  reply.words += plain_text_of(member_of(piece, "refusal"));
  keep_reasoning(piece, reply.reasoning);
  for (const nlohmann::json& part : member_of(piece, "tool_calls")) {
    ChatToolCall& call = call_continued_by(part, reply.is_streamed, calls);
    keep_reasoning(part, call.reasoning);
    const nlohmann::json& function = member_of(part, "function");
    call.id = call.id.empty() ? plain_text_of(member_of(part, "id")) : call.id;
    call.name = call.name.empty() ? plain_text_of(member_of(function, "name")) : call.name;
    call.arguments += plain_text_of(member_of(function, "arguments"));
  }
}

bool is_self_contained(const nlohmann::json& part) {
  const nlohmann::json& type = member_of(part, "type");
  return type == "text" || type == "refusal" ||
         (type == "image_url" &&
          plain_text_of(member_of(member_of(part, "image_url"), "url")).starts_with("data:"));
}

class CompletionsDialect : public ChatDialect {
 public:
  [[nodiscard]] std::optional<ChatReply> parse_reply(std::string_view body) const override {
    ChatReply reply{.is_streamed = is_event_stream(body)};
    IndexedCalls calls;
    bool has_message = false;
    bool is_whole = !reply.is_streamed;
    for (const std::string& text :
         reply.is_streamed ? data_of_events(body) : std::vector{std::string(body)}) {
      if (text == "[DONE]") {
        is_whole = true;
        break;
      }
      const nlohmann::json object = parse_chat_json(text);
      if (!object.is_object() || !member_of(object, "error").is_null()) {
        return std::nullopt;
      }
      reply.tokens =
          std::max(reply.tokens, tokens_in(member_of(object, "usage"), {"total_tokens"}));
      if (const nlohmann::json& choices = member_of(object, "choices");
          choices.is_array() && !choices.empty()) {
        const nlohmann::json& piece =
            member_of(choices[0], reply.is_streamed ? "delta" : "message");
        has_message = has_message || piece.is_object();
        is_whole = is_whole || member_of(choices[0], "finish_reason").is_string();
        reply.is_cut = reply.is_cut || member_of(choices[0], "finish_reason") == "length";
        add_chat_piece(piece, reply, calls);
      }
    }
    for (auto& entry : calls) {
      reply.calls.push_back(std::move(entry.second));
    }
    return has_message && is_whole ? std::optional(std::move(reply)) : std::nullopt;
  }

  [[nodiscard]] nlohmann::json opening(std::string_view preamble, const std::string& task,
                                       const std::vector<ChatTool>& tools) const override {
    nlohmann::json request;
    request["messages"].push_back({{"role", "system"}, {"content", preamble}});
    add_user_words(request, task);
    for (const ChatTool& tool : tools) {
      request["tools"].push_back({{"type", "function"},
                                  {"function",
                                   {{"name", tool.name},
                                    {"description", tool.description},
                                    {"parameters", tool.schema}}}});
    }
    return request;
  }

  void add_turn(nlohmann::json& request, const ChatReply& reply) const override {
    nlohmann::json said = {{"role", "assistant"}, {"content", reply.words}};
    said.update(reply.reasoning);
    for (const ChatToolCall& call : reply.calls) {
      said["tool_calls"].push_back(
          {{"id", call.id},
           {"type", "function"},
           {"function", {{"name", call.name}, {"arguments", call.arguments}}}});
      said["tool_calls"].back().update(call.reasoning);
    }
    request["messages"].push_back(std::move(said));
    for (const ChatToolCall& call : reply.calls) {
      request["messages"].push_back(
          {{"role", "tool"}, {"tool_call_id", call.id}, {"content", call.result}});
    }
  }

  [[nodiscard]] nlohmann::json passed_on(const nlohmann::json& request,
                                         uint64_t tokens) const override {
    nlohmann::json sent =
        with_only(request,
                  {"messages", "tools", "tool_choice", "parallel_tool_calls", "stream", "stop",
                   "temperature", "top_p", "seed", "frequency_penalty", "presence_penalty",
                   "response_format", "reasoning_effort"},
                  request.contains("max_tokens") ? "max_tokens" : "max_completion_tokens", tokens);
    if (member_of(request, "stream") == true) {
      sent["stream_options"] = {{"include_usage", true}};
    }
    return sent;
  }

  [[nodiscard]] std::string objection_to(const nlohmann::json& request) const override {
    if (!member_of(request, "messages").is_array()) {
      return "the body is no JSON object with messages";
    }
    for (const nlohmann::json& tool : member_of(request, "tools")) {
      if (member_of(tool, "type") != "function") {
        return kOnlyOwnTools;
      }
    }
    for (const nlohmann::json& message : request.at("messages")) {
      if (const nlohmann::json& content = member_of(message, "content");
          content.is_structured() &&
          !std::all_of(content.begin(), content.end(), is_self_contained)) {
        return kOnlyOwnContent;
      }
    }
    return {};
  }

  [[nodiscard]] std::vector<ChatToolCall> results_in(const nlohmann::json& request) const override {
    std::vector<ChatToolCall> results;
    for (const nlohmann::json& message : member_of(request, "messages")) {
      if (member_of(message, "role") == "tool") {
        results.push_back({.id = plain_text_of(member_of(message, "tool_call_id")),
                           .result = strings_within(member_of(message, "content"))});
      }
    }
    return results;
  }

  [[nodiscard]] std::vector<std::string> shown_in(const nlohmann::json& request) const override {
    std::vector<std::string> shown;
    for (const nlohmann::json& message : member_of(request, "messages")) {
      if (member_of(message, "role") != "assistant") {
        shown.push_back(strings_within(member_of(message, "content")));
      }
    }
    for (const nlohmann::json& tool : member_of(request, "tools")) {
      shown.push_back(plain_text_of(member_of(member_of(tool, "function"), "description")));
    }
    return shown;
  }

 private:
  [[nodiscard]] const char* history_key() const override { return "messages"; }
};

}  // namespace

const ChatDialect& completions_dialect() {
  static const CompletionsDialect dialect;
  return dialect;
}

}  // namespace sandproof
