#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace common {

// An enum gets its spelling in files and reports from a function beside it, which lists the
// names in the order of the values:
//
//   constexpr auto enum_names(Colour) { return common::names("red", "dark-blue"); }

template <typename... Names>
constexpr auto names(Names... each) {
  return std::array<std::string_view, sizeof...(Names)>{each...};
}

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return enum_names(value).at(static_cast<size_t>(value));
}

template <typename Enum>
constexpr std::optional<Enum> parse_enum(std::string_view name) {
  constexpr auto kNames = enum_names(Enum{});
  for (size_t index = 0; index < kNames.size(); ++index) {
    if (kNames.at(index) == name) {
      return static_cast<Enum>(index);
    }
  }
  return std::nullopt;
}

template <typename Enum>
std::vector<std::string> all_names() {
  constexpr auto kNames = enum_names(Enum{});
  return {kNames.begin(), kNames.end()};
}

}  // namespace common
