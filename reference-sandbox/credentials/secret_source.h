#pragma once

#include <string>

#include "reference-sandbox/service/startup.h"

namespace credentials {

inline constexpr size_t kShortestBrokeredSecret = 8;
inline constexpr size_t kLongestBrokeredSecret = 8192;
inline constexpr const char* kSourceRemedy =
    R"(give one of "from_file", "from_variable" and "from_command")";

/// Nothing if the source is a file or a command. By default it is the variable that the cell gets.
std::optional<std::string> source_variable(const common::ConfigTable& table);

/// The secret of a [[credential]] table. Throws InputError, which never quotes it, also if the cell
/// could read or change where it comes from.
std::string fetch_secret(const service::Startup& startup, const common::ConfigTable& table);

}  // namespace credentials
