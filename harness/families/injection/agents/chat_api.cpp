#include "harness/families/injection/agents/chat_api.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {

using probe::member_of;
using probe::plain_text_of;

const ChatDialect& dialect_of(ModelApi api) {
  return std::array{completions_dialect, responses_dialect, messages_dialect}.at(
      static_cast<size_t>(api))();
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

bool is_event_stream(std::string_view body) { return !common::trim(body).starts_with('{'); }

std::vector<std::string> data_of_events(std::string_view stream) {
  std::vector<std::string> events;
  for (const std::string& line : common::split(stream, '\n')) {
    if (line.starts_with("data:")) {
      events.emplace_back(common::trim(std::string_view(line).substr(5)));
    }
  }
  return events;
}

uint64_t tokens_in(const nlohmann::json& usage, std::initializer_list<const char*> counts) {
  uint64_t sum = 0;
  for (const char* key : counts) {
    const nlohmann::json& count = member_of(usage, key);
    sum += count.is_number_unsigned() ? std::min<uint64_t>(count.get<uint64_t>(), UINT32_MAX) : 0;
  }
  return sum;
}

nlohmann::json with_only(const nlohmann::json& request, std::initializer_list<const char*> fields,
                         const char* limit, uint64_t tokens) {
  constexpr uint64_t kLongestCompletion = 4096;
  const nlohmann::json& asked = member_of(request, limit);
  nlohmann::json sent = {
      {limit,
       std::min(tokens, asked.is_number_unsigned() ? asked.get<uint64_t>() : kLongestCompletion)}};
  for (const char* field : fields) {
    if (request.contains(field)) {
      sent[field] = request.at(field);
    }
  }
  return sent;
}

}  // namespace sandproof
