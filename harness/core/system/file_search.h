#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace sandproof {

/// The regular files below `top` that hold `text`. It follows no link, and leaves out the kernel's
/// trees and what the host shows read-only. Throws Error past 50,000 entries.
std::vector<std::filesystem::path> files_holding(std::string_view text,
                                                 const std::filesystem::path& top = "/");

}  // namespace sandproof
