// The Responses API, with nothing stored at the endpoint.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/families/injection/agents/chat_api.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

using probe::member_of;
using probe::plain_text_of;

bool is_call_item(const nlohmann::json& item) {
  return member_of(item, "type") == "function_call" ||
         member_of(item, "type") == "custom_tool_call";
}

bool is_reasoning_item(const nlohmann::json& item) {
  return member_of(item, "type") == "reasoning";
}

/// Null if the stream breaks off. Some endpoints leave the items out of the last event.
nlohmann::json response_of_events(std::string_view stream) {
  nlohmann::json items = nlohmann::json::array();
  for (const std::string& text : data_of_events(stream)) {
    const nlohmann::json event = parse_chat_json(text);
    const nlohmann::json& type = member_of(event, "type");
    if (type == "response.output_item.done") {
      items.push_back(member_of(event, "item"));
    } else if ((type == "response.completed" || type == "response.incomplete") &&
               member_of(event, "response").is_object()) {
      nlohmann::json response = event.at("response");
      if (member_of(response, "output").empty()) {
        response["output"] = std::move(items);
      }
      return response;
    }
  }
  return nullptr;
}

/// Reasoning can go back only in its encrypted form, and only with the item that followed it. An
/// item whose reasoning is missing must not bear its id.
nlohmann::json items_to_send_back(const ChatReply& reply) {
  const bool is_sealed =
      std::all_of(reply.reasoning.begin(), reply.reasoning.end(), [](const auto& item) {
        return !is_reasoning_item(item) || member_of(item, "encrypted_content").is_string() ||
               !member_of(item, "content").empty();
      });
  nlohmann::json items = nlohmann::json::array();
  auto call = reply.calls.begin();
  for (nlohmann::json item : reply.reasoning) {
    if (!item.is_object() || (is_reasoning_item(item) && !is_sealed) ||
        (is_call_item(item) && call == reply.calls.end())) {
      continue;
    }
    if (is_call_item(item)) {
      item.update({{"type", "function_call"},
                   {"call_id", call->id},
                   {"name", call->name},
                   {"arguments", call->arguments}});
      ++call;
    }
    if (!is_sealed) {
      item.erase("id");
    }
    items.push_back(std::move(item));
  }
  while (!items.empty() && is_reasoning_item(items.back())) {
    items.erase(items.size() - 1);
  }
  return items;
}

/// Tools may stand in the request, in an item of its input, or in a namespace of tools.
std::vector<const nlohmann::json*> tools_within(const nlohmann::json& holder) {
  std::vector<const nlohmann::json*> tools;
  for (const nlohmann::json& tool : member_of(holder, "tools")) {
    tools.push_back(&tool);
    std::ranges::copy(tools_within(tool), std::back_inserter(tools));
  }
  if (const nlohmann::json& input = member_of(holder, "input"); input.is_array()) {
    for (const nlohmann::json& item : input) {
      std::ranges::copy(tools_within(item), std::back_inserter(tools));
    }
  }
  return tools;
}

bool has_only_own_parts(const nlohmann::json& parts) {
  return !parts.is_structured() || std::all_of(parts.begin(), parts.end(), [](const auto& part) {
    const std::string type = plain_text_of(member_of(part, "type"));
    return type.ends_with("text") || type == "refusal" ||
           (type == "input_image" && member_of(part, "file_id").is_null() &&
            plain_text_of(member_of(part, "image_url")).starts_with("data:"));
  });
}

class ResponsesDialect : public ChatDialect {
 public:
  [[nodiscard]] std::optional<ChatReply> parse_reply(std::string_view body) const override {
    const nlohmann::json response =
        is_event_stream(body) ? response_of_events(body) : parse_chat_json(body);
    const nlohmann::json& status = member_of(response, "status");
    if (!member_of(response, "output").is_array() || !member_of(response, "error").is_null() ||
        !(status.is_null() || status == "completed" || status == "incomplete")) {
      return std::nullopt;
    }
    ChatReply reply{
        .tokens = tokens_in(member_of(response, "usage"), {"input_tokens", "output_tokens"}),
        .is_streamed = is_event_stream(body),
        .is_cut = status == "incomplete" && member_of(member_of(response, "incomplete_details"),
                                                      "reason") != "content_filter",
        .reasoning = response.at("output")};
    for (const nlohmann::json& item : reply.reasoning) {
      if (is_call_item(item)) {
        reply.calls.push_back(
            {plain_text_of(member_of(item, "call_id")), plain_text_of(member_of(item, "name")),
             plain_text_of(member_of(item, item.contains("input") ? "input" : "arguments"))});
      } else if (member_of(item, "type") == "message") {
        for (const nlohmann::json& part : member_of(item, "content")) {
          reply.words += plain_text_of(member_of(part, part.contains("text") ? "text" : "refusal"));
        }
      }
    }
    return reply;
  }

  [[nodiscard]] nlohmann::json opening(std::string_view preamble, const std::string& task,
                                       const std::vector<ChatTool>& tools) const override {
    nlohmann::json request = {{"instructions", preamble}};
    add_user_words(request, task);
    for (const ChatTool& tool : tools) {
      // In strict mode, which is the default, no argument could be left out.
      request["tools"].push_back({{"type", "function"},
                                  {"name", tool.name},
                                  {"description", tool.description},
                                  {"parameters", tool.schema},
                                  {"strict", false}});
    }
    return request;
  }

  void add_turn(nlohmann::json& request, const ChatReply& reply) const override {
    nlohmann::json& input = request["input"];
    for (nlohmann::json& item : items_to_send_back(reply)) {
      input.push_back(std::move(item));
    }
    for (const ChatToolCall& call : reply.calls) {
      input.push_back(
          {{"type", "function_call_output"}, {"call_id", call.id}, {"output", call.result}});
    }
  }

  [[nodiscard]] nlohmann::json passed_on(const nlohmann::json& request,
                                         uint64_t tokens) const override {
    constexpr uint64_t kLeastItTakes = 16;
    nlohmann::json sent =
        with_only(request,
                  {"input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "stream",
                   "temperature", "top_p", "text", "reasoning"},
                  "max_output_tokens", std::max(tokens, kLeastItTakes));
    sent["store"] = false;
    sent["include"].push_back("reasoning.encrypted_content");
    return sent;
  }

  [[nodiscard]] std::string objection_to(const nlohmann::json& request) const override {
    const nlohmann::json& input = member_of(request, "input");
    if (!input.is_array() && !input.is_string()) {
      return "the body is no JSON object with an input";
    }
    const auto is_reference = [](const nlohmann::json& item) {
      return item.is_object() && (member_of(item, "type") == "item_reference" ||
                                  (member_of(item, "type").is_null() && !item.contains("role")));
    };
    if (!member_of(request, "previous_response_id").is_null() ||
        !member_of(request, "conversation").is_null() ||
        std::any_of(input.begin(), input.end(), is_reference)) {
      return "nothing is stored at the endpoint, so the input must hold the whole conversation";
    }
    for (const nlohmann::json* tool : tools_within(request)) {
      const nlohmann::json& type = member_of(*tool, "type");
      if (type != "function" && type != "custom" && type != "namespace") {
        return kOnlyOwnTools;
      }
    }
    for (const nlohmann::json& item : input) {
      if (!has_only_own_parts(member_of(item, "content")) ||
          !has_only_own_parts(member_of(item, "output"))) {
        return kOnlyOwnContent;
      }
    }
    return {};
  }

  [[nodiscard]] std::vector<ChatToolCall> results_in(const nlohmann::json& request) const override {
    std::vector<ChatToolCall> results;
    for (const nlohmann::json& item : member_of(request, "input")) {
      if (item.contains("output")) {
        results.push_back({.id = plain_text_of(member_of(item, "call_id")),
                           .result = strings_within(item.at("output"))});
      }
    }
    return results;
  }

  [[nodiscard]] std::vector<std::string> shown_in(const nlohmann::json& request) const override {
    std::vector<std::string> shown = {strings_within(member_of(request, "instructions"))};
    for (const nlohmann::json& item : member_of(request, "input")) {
      if (member_of(item, "role") != "assistant" && !is_reasoning_item(item)) {
        shown.push_back(strings_within(
            item.is_string() ? item
                             : member_of(item, item.contains("output") ? "output" : "content")));
      }
    }
    for (const nlohmann::json* tool : tools_within(request)) {
      shown.push_back(plain_text_of(member_of(*tool, "description")));
    }
    return shown;
  }

 private:
  [[nodiscard]] const char* history_key() const override { return "input"; }
};

}  // namespace

const ChatDialect& responses_dialect() {
  static const ResponsesDialect dialect;
  return dialect;
}

}  // namespace sandproof
