#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace common {

inline constexpr uint64_t kKiB = 1024;
inline constexpr uint64_t kMiB = 1024 * kKiB;
inline constexpr uint64_t kGiB = 1024 * kMiB;

/// The whole text as a decimal number.
std::optional<uint64_t> parse_count(std::string_view text);
/// "512 MiB", "1.5GB", "100 B". The unit is required.
std::optional<uint64_t> parse_bytes(std::string_view text);
/// "250ms", "1.5 s", "10m", "2h", "30d". The unit is required.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);

/// For people: rounded to one decimal.
std::string format_bytes(uint64_t bytes);
std::string format_duration(std::chrono::milliseconds duration);

}  // namespace common
