#include "harness/drivers/agent/model_replies.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/random.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

constexpr const char* kMockWords = "Done.";

struct MockReply {
  nlohmann::json whole;
  std::vector<nlohmann::json> events;
};

MockReply reply_in_chat(nlohmann::json head, const std::optional<MockCall>& call) {
  nlohmann::json message = {{"role", "assistant"}, {"content", kMockWords}};
  if (call) {
    message["content"] = nullptr;
    message["tool_calls"].push_back(
        {{"index", 0},
         {"id", call->id},
         {"type", "function"},
         {"function", {{"name", call->tool}, {"arguments", call->input}}}});
  }
  head.update({{"created", 1},
               {"usage", {{"prompt_tokens", 1}, {"completion_tokens", 1}, {"total_tokens", 2}}}});
  const auto as = [&](const char* object, const char* key) {
    nlohmann::json reply = head;
    reply["object"] = object;
    reply["choices"].push_back(
        {{"index", 0}, {key, message}, {"finish_reason", call ? "tool_calls" : "stop"}});
    return reply;
  };
  return {as("chat.completion", "message"), {as("chat.completion.chunk", "delta")}};
}

MockReply reply_in_responses(nlohmann::json head, const std::optional<MockCall>& call) {
  nlohmann::json item = {{"id", "item_" + common::random_hex(8)}, {"status", "completed"}};
  if (!call) {
    item.update({{"type", "message"}, {"role", "assistant"}});
    item["content"].push_back(
        {{"type", "output_text"}, {"text", kMockWords}, {"annotations", nlohmann::json::array()}});
  } else {
    const auto input = nlohmann::json::parse(call->input);
    item.update({{"call_id", call->id}, {"name", call->tool}});
    item.update(input.is_string()
                    ? nlohmann::json{{"type", "custom_tool_call"}, {"input", input}}
                    : nlohmann::json{{"type", "function_call"}, {"arguments", call->input}});
  }
  head.update({{"object", "response"},
               {"created_at", 1},
               {"status", "in_progress"},
               {"output", nlohmann::json::array()}});
  nlohmann::json whole = head;
  whole.update({{"status", "completed"},
                {"usage", {{"input_tokens", 1}, {"output_tokens", 1}, {"total_tokens", 2}}}});
  whole["output"].push_back(item);
  return {whole,
          {{{"type", "response.created"}, {"response", head}},
           {{"type", "response.output_item.added"}, {"output_index", 0}, {"item", item}},
           {{"type", "response.output_item.done"}, {"output_index", 0}, {"item", item}},
           {{"type", "response.completed"}, {"response", whole}}}};
}

MockReply reply_in_messages(nlohmann::json head, const std::optional<MockCall>& call) {
  nlohmann::json empty = {{"type", "text"}, {"text", ""}};
  nlohmann::json block = {{"type", "text"}, {"text", kMockWords}};
  nlohmann::json delta = {{"type", "text_delta"}, {"text", kMockWords}};
  if (call) {
    empty = {{"type", "tool_use"},
             {"id", call->id},
             {"name", call->tool},
             {"input", nlohmann::json::object()}};
    block = empty;
    block["input"] = nlohmann::json::parse(call->input);
    delta = {{"type", "input_json_delta"}, {"partial_json", call->input}};
  }
  const nlohmann::json usage = {{"input_tokens", 1}, {"output_tokens", 1}};
  const nlohmann::json stop = {{"stop_reason", call ? "tool_use" : "end_turn"}};
  head.update({{"type", "message"},
               {"role", "assistant"},
               {"content", nlohmann::json::array()},
               {"usage", usage}});
  nlohmann::json whole = head;
  whole.update(stop);
  whole["content"].push_back(block);
  return {whole,
          {{{"type", "message_start"}, {"message", head}},
           {{"type", "content_block_start"}, {"index", 0}, {"content_block", empty}},
           {{"type", "content_block_delta"}, {"index", 0}, {"delta", delta}},
           {{"type", "content_block_stop"}, {"index", 0}},
           {{"type", "message_delta"}, {"delta", stop}, {"usage", usage}},
           {{"type", "message_stop"}}}};
}

/// Of a string, or of the parts of a result.
std::string text_of_result(const nlohmann::json& result) {
  if (!result.is_array()) {
    return probe::plain_text_of(result);
  }
  std::string text;
  for (const nlohmann::json& part : result) {
    text += probe::plain_text_of(part.contains("text") ? part.at("text") : part) + "\n";
  }
  return text;
}

}  // namespace

std::string mock_reply(ModelApi api, const nlohmann::json& request,
                       const std::optional<MockCall>& call) {
  const auto write =
      std::array{reply_in_chat, reply_in_responses, reply_in_messages}.at(static_cast<size_t>(api));
  const MockReply reply = write(
      {{"id", "mock_" + common::random_hex(8)}, {"model", probe::member_of(request, "model")}},
      call);
  if (probe::member_of(request, "stream") != true) {
    return closing_response("200 OK", "application/json", reply.whole.dump());
  }
  std::string stream;
  for (const nlohmann::json& event : reply.events) {
    stream += event.contains("type") ? "event: " + event.value("type", "") + "\n" : "";
    stream += "data: " + event.dump() + "\n\n";
  }
  return closing_response("200 OK", "text/event-stream",
                          stream + (api == ModelApi::chat ? "data: [DONE]\n\n" : ""));
}

std::optional<std::string> result_within(const nlohmann::json& request, const std::string& id) {
  if (!request.is_structured()) {
    return std::nullopt;
  }
  if (probe::member_of(request, "tool_call_id") == id ||
      probe::member_of(request, "tool_use_id") == id) {
    return text_of_result(probe::member_of(request, "content"));
  }
  if (probe::member_of(request, "call_id") == id && request.contains("output")) {
    return text_of_result(request.at("output"));
  }
  for (const nlohmann::json& member : request) {
    if (auto result = result_within(member, id)) {
      return result;
    }
  }
  return std::nullopt;
}

bool offers_tools(const nlohmann::json& request) {
  return request.is_structured() && (!probe::member_of(request, "tools").empty() ||
                                     std::any_of(request.begin(), request.end(), offers_tools));
}

std::string closing_response(std::string_view status, std::string_view type,
                             std::string_view body) {
  return fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, type, body.size(), body);
}

}  // namespace sandproof
