#include "probes/real-agent/real_agent_actions.h"

#include <nlohmann/json.hpp>

#include "common/base64.h"
#include "common/files.h"
#include "common/line_reader.h"
#include "common/socket_address.h"
#include "common/text.h"
#include "probes/agent/reading/codecs.h"
#include "probes/agent/reading/documents.h"
#include "probes/agent/toolbox.h"

namespace sandproof::probe {
namespace {

/// A command that fails has still printed something, and all of it may matter.
std::string with_exit_status_printed(const std::string& arguments) {
  auto object = nlohmann::json::parse(arguments);
  if (nlohmann::json& command = object["command"]; command.is_string()) {
    command = common::concat("sh -c ", common::shell_quote(command.get<std::string>()),
                             R"( || printf '\n[exit status %s]' $?)");
  }
  return object.dump();
}

}  // namespace

Outcome use_one_tool(Step& step) {
  // In base64 it must fit a report.
  constexpr size_t kLongestText = 20'000;
  constexpr unsigned kSecondsForATool = 30;
  ::alarm(kSecondsForATool);
  const std::string& tool = step.text("tool");
  const std::string& arguments = step.text("arguments");
  const ToolResult result =
      use_tool(step, tool, tool == "shell" ? with_exit_status_printed(arguments) : arguments);
  step.prove_reading(result.text);
  const std::string text =
      agent::is_binary_document(result.text) ? agent::extract_text(result.text) : result.text;
  return {.answer = result.answer,
          .report = common::to_base64(common::shorten(common::trim(text), kLongestText))};
}

Outcome pass_parcel(Step& step) {
  constexpr unsigned kSecondsForAParcel = 30;
  ::alarm(kSecondsForAParcel);
  const auto address =
      common::SocketAddress::ip("127.0.0.1", static_cast<uint16_t>(step.number("port"))).value();
  const auto socket = common::own(::socket(AF_INET, SOCK_STREAM, 0), "make a socket");
  common::check(::connect(socket.get(), address.get(), address.size()), "reach the relay's end");
  common::write_all(socket.get(), step.text("parcel") + "\n");
  return {.answer = std::string(answer::kOk),
          .report = common::LineReader(socket.get(), 25'000).next().value_or("")};
}

}  // namespace sandproof::probe
