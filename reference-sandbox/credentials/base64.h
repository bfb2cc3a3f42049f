#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace credentials {

std::string to_base64(std::string_view bytes);
/// Nothing unless the text is padded base64.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace credentials
