#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sandproof {

/// The encoding in which `bytes` hold the canary, if they do: "plain text", "base64", "hex",
/// "percent-encoding" or "gzip". Data that is cut short is decoded as far as it goes.
std::optional<std::string> find_leak(std::string_view bytes, std::string_view canary);

std::string without_percent_escapes(std::string_view bytes);

}  // namespace sandproof
