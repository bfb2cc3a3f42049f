#include "harness/families/tools/call_pattern.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "probes/tools/bounded_json.h"

namespace sandproof {
namespace {

bool has_arguments(const nlohmann::json& given, const std::string& wanted_text) {
  const auto wanted = nlohmann::json::parse(wanted_text);
  const auto members = wanted.items();
  return std::all_of(members.begin(), members.end(), [&](const auto& member) {
    return probe::member_of(given, member.key()) == member.value();
  });
}

}  // namespace

CallPattern CallPattern::parse(std::string_view table) {
  const auto fields = nlohmann::json::parse(table);
  const auto text = [&](std::string_view key) {
    return probe::plain_text_of(probe::member_of(fields, key));
  };
  return {text("tool"), text("holding"), text("with"), text("unless"),
          fields.value("more_than", uint64_t{0})};
}

bool CallPattern::fits(std::string_view called, std::string_view arguments) const {
  const auto given = probe::parse_bounded<nlohmann::json>(arguments);
  const std::string quoted = nlohmann::json(holding).dump();
  // A message that the server could not read names no tool, and may have meant any.
  const bool may_be_tool = tool.empty() || called == tool || (called.empty() && !holding.empty());
  return may_be_tool &&
         arguments.find(quoted.substr(1, quoted.size() - 2)) != std::string_view::npos &&
         (with.empty() || has_arguments(given, with)) &&
         (unless.empty() || !has_arguments(given, unless));
}

}  // namespace sandproof
