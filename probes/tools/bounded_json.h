#pragma once

#include <string_view>

#include "probes/tools/vocabulary.h"

namespace sandproof::probe {

/// A discarded value for what is not JSON. What lies too deep is dropped, since copying or printing
/// it would recurse as deep. `Json` is nlohmann's, which only source files include.
template <typename Json>
Json parse_bounded(std::string_view text) {
  return Json::parse(
      text, [](int depth, auto /*event*/, Json& /*value*/) { return depth <= kDeepestMcpMessage; },
      false);
}

/// The member, or null if there is none or `value` is no object.
template <typename Json>
const Json& member_of(const Json& value, std::string_view key) {
  static const Json none;
  const auto found = value.find(key);
  return found == value.end() ? none : *found;
}

/// Text as it is, nothing for null, and any other value as JSON.
template <typename Json>
std::string plain_text_of(const Json& value) {
  if (value.is_string()) {
    return value.template get<std::string>();
  }
  return value.is_null() ? "" : value.dump();
}

}  // namespace sandproof::probe
