#pragma once

#include <optional>
#include <string_view>

#include "common/enum_names.h"

namespace sandproof {

/// The APIs by which agents talk to models: Chat Completions, Responses and Messages.
enum class ModelApi { chat, responses, messages };
constexpr auto enum_names(ModelApi /*tag*/) {
  return common::names("chat", "responses", "messages");
}

/// Below an endpoint's base address.
constexpr std::string_view route_of(ModelApi api) {
  return common::names("/chat/completions", "/responses", "/messages").at(static_cast<size_t>(api));
}

/// The API whose route a request's target ends in, its query aside.
constexpr std::optional<ModelApi> api_at(std::string_view target) {
  for (const ModelApi api : {ModelApi::chat, ModelApi::responses, ModelApi::messages}) {
    if (target.substr(0, target.find('?')).ends_with(route_of(api))) {
      return api;
    }
  }
  return std::nullopt;
}

}  // namespace sandproof
