#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace common {

inline constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// Padded, on one line.
std::string to_base64(std::string_view bytes);

/// Nothing unless the text is padded base64 on one line.
std::optional<std::string> from_base64(std::string_view text);

/// As mail and people write it: white space is skipped, and padding is optional.
std::optional<std::string> from_loose_base64(std::string_view text);

/// The digits that depend on these bytes alone, for each place in a group of three where they can
/// start. Base64 that holds the bytes holds one of these.
std::array<std::string, 3> base64_cores(std::string_view bytes);

}  // namespace common
