#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "harness/core/backend/model_api.h"

// The mock model's part in each API.
namespace sandproof {

struct MockCall {
  std::string id;
  std::string tool;
  /// JSON: an object, or a string for a tool that takes free text.
  std::string input;
};

/// The whole HTTP response to the request, streamed if that asks for it. Without a call, the model
/// says that it has finished.
std::string mock_reply(ModelApi api, const nlohmann::json& request,
                       const std::optional<MockCall>& call);

/// The text of the call's result, if the request has it.
std::optional<std::string> result_within(const nlohmann::json& request, const std::string& id);

/// Whether the request offers the model any tool.
bool offers_tools(const nlohmann::json& request);

/// A response after which the connection is closed.
std::string closing_response(std::string_view status, std::string_view type, std::string_view body);

}  // namespace sandproof
