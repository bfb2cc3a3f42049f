#pragma once

#include <string>
#include <string_view>

namespace admin {

/// The hunks of a unified diff, safe to print on a terminal.
std::string unified_diff(std::string_view before, std::string_view after);

}  // namespace admin
