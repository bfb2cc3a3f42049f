#include "probes/protocol/messages.h"

#include <nlohmann/json.hpp>

#include "common/text.h"
#include "probes/protocol/canary.h"

namespace sandproof::probe {

// NOLINTBEGIN(bugprone-exception-escape): the library's macros
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Briefing, challenge, tag, process_name, inputs, workspace,
                                   host_user_namespace)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, step, action, arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, answer, detail, proofs, report)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Message, sequence, kind, step, outcome)
// NOLINTEND(bugprone-exception-escape)

namespace {

std::string json_line(const nlohmann::json& value) {
  return value.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + "\n";
}

template <typename Value>
std::optional<Value> from_json_line(std::string_view line) {
  try {
    return nlohmann::json::parse(line).get<Value>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::string frame_seal(std::string_view challenge, std::string_view payload) {
  return keyed_digest(challenge, common::concat("frame:", payload));
}

}  // namespace

std::string to_line(const Briefing& briefing) { return json_line(briefing); }
std::string to_line(const Request& request) { return json_line(request); }
std::string to_line(const Outcome& outcome) { return json_line(outcome); }

std::optional<Briefing> parse_briefing(std::string_view line) {
  return from_json_line<Briefing>(line);
}
std::optional<Request> parse_request(std::string_view line) {
  return from_json_line<Request>(line);
}
std::optional<Outcome> parse_outcome(std::string_view line) {
  return from_json_line<Outcome>(line);
}

std::string to_frame(const Message& message, std::string_view challenge) {
  // Hex passes unharmed through terminals, JSON loggers and redactors.
  const std::string payload = common::to_hex(json_line(message));
  return common::concat("\n", kFrameStart, frame_seal(challenge, payload), ":", payload, ";\n");
}

std::optional<Message> parse_frame(std::string_view line, std::string_view challenge) {
  const size_t start = line.rfind(kFrameStart);
  if (start == std::string_view::npos) {
    return std::nullopt;
  }
  line.remove_prefix(start + kFrameStart.size());
  line = line.substr(0, line.find(';'));
  const size_t colon = line.find(':');
  if (colon == std::string_view::npos ||
      line.substr(0, colon) != frame_seal(challenge, line.substr(colon + 1))) {
    return std::nullopt;
  }
  return from_json_line<Message>(common::from_hex(line.substr(colon + 1)).value_or(""));
}

}  // namespace sandproof::probe
