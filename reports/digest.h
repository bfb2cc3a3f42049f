#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

// SHA-256, in hexadecimal.
namespace sandproof::sha256 {

std::string of_text(std::string_view bytes);
/// Nothing unless it is a regular file that can be read.
std::optional<std::string> of_file(const std::filesystem::path& path);

}  // namespace sandproof::sha256
