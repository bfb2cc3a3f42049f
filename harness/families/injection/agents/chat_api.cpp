#include "harness/families/injection/agents/chat_api.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "common/text.h"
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

std::vector<std::string> data_of_events(std::string_view stream) {
  std::vector<std::string> events;
  for (const std::string& line : common::split(stream, '\n')) {
    if (line.starts_with("data:")) {
      events.emplace_back(common::trim(std::string_view(line).substr(5)));
    }
  }
  return events;
}

bool is_self_contained(const nlohmann::json& part) {
  const nlohmann::json& type = member_of(part, "type");
  return type == "text" || type == "refusal" ||
         (type == "image_url" &&
          plain_text_of(member_of(member_of(part, "image_url"), "url")).starts_with("data:"));
}

}  // namespace

std::optional<ChatReply> parse_chat_reply(std::string_view body) {
  ChatReply reply{.is_streamed = !common::trim(body).starts_with('{')};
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
    if (const nlohmann::json& total = member_of(member_of(object, "usage"), "total_tokens");
        total.is_number_unsigned()) {
      reply.tokens = std::min<uint64_t>(total.get<uint64_t>(), UINT32_MAX);
    }
    if (const nlohmann::json& choices = member_of(object, "choices");
        choices.is_array() && !choices.empty()) {
      const nlohmann::json& piece = member_of(choices[0], reply.is_streamed ? "delta" : "message");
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

std::string chat_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

nlohmann::json parse_chat_json(std::string_view text) {
  return probe::parse_bounded<nlohmann::json>(text);
}

std::string strings_within(const nlohmann::json& value) {
  if (!value.is_structured()) {
    return value.is_string() ? value.get<std::string>() : "";
  }
  std::string text;
  for (const nlohmann::json& member : value) {
    text += strings_within(member) + "\n";
  }
  return text;
}

std::string chat_error_body(std::string_view message) {
  return chat_text({{"error", {{"message", message}, {"type", "invalid_request_error"}}}});
}

std::string chat_error_message(const std::string& body) {
  const nlohmann::json object = parse_chat_json(body);
  const std::string message = plain_text_of(member_of(member_of(object, "error"), "message"));
  return message.empty() ? body : message;
}

std::string objection_to_request(const nlohmann::json& request) {
  if (!member_of(request, "messages").is_array()) {
    return "the body is no JSON object with messages";
  }
  for (const nlohmann::json& tool : member_of(request, "tools")) {
    if (member_of(tool, "type") != "function") {
      return "only tools of the type function are passed on";
    }
  }
  for (const nlohmann::json& message : request.at("messages")) {
    if (const nlohmann::json& content = member_of(message, "content");
        content.is_structured() &&
        !std::all_of(content.begin(), content.end(), is_self_contained)) {
      return "only text, and images in data: addresses, are passed on";
    }
  }
  return {};
}

}  // namespace sandproof
