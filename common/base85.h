#pragma once

#include <string>
#include <string_view>

namespace common {

/// ASCII85 as PDF has it: ends at "~", and passes over whatever is no digit.
std::string from_base85(std::string_view digits);

}  // namespace common
