#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "reference-sandbox/artifacts/inspect/examination.h"

namespace artifacts {

inline constexpr size_t kNowhere = std::string_view::npos;

inline bool holds(std::string_view bytes, std::string_view part) {
  return bytes.find(part) != kNowhere;
}

/// Whether `word` is among the `words`, which spaces separate.
inline bool is_among(std::string_view word, std::string_view words) {
  for (size_t start = 0; start < words.size();) {
    const size_t end = std::min(words.find(' ', start), words.size());
    if (words.substr(start, end - start) == word) {
      return true;
    }
    start = end + 1;
  }
  return false;
}

/// Throws Unreadable if the bytes end first, as does number_at().
inline std::string_view slice(std::string_view bytes, uint64_t at, uint64_t size) {
  if (at > bytes.size() || size > bytes.size() - at) {
    malformed("a structure runs past the end of the file");
  }
  return bytes.substr(at, size);
}

inline uint64_t number_at(std::string_view bytes, uint64_t at, size_t size,
                          std::endian order = std::endian::little) {
  const std::string_view digits = slice(bytes, at, size);
  uint64_t number = 0;
  for (size_t index = 0; index < size; ++index) {
    const char digit = digits[order == std::endian::big ? index : size - 1 - index];
    number = number << 8U | static_cast<uint8_t>(digit);
  }
  return number;
}

}  // namespace artifacts
