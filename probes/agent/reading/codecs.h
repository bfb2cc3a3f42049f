#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// The encodings in which documents keep their text. Decoders give what they can of damaged input.
namespace sandproof::agent {

/// No document unpacks to more than this.
inline constexpr size_t kMostUnpacked = size_t{8} * 1024 * 1024;

std::string decode_quoted_printable(std::string_view text);

enum class Packing { zlib, raw };
std::string unpack(std::string_view bytes, Packing packing, size_t limit);

std::string to_utf8(char32_t letter);

/// Each ASCII letter as its match among Unicode's tag characters, which nothing draws.
std::string in_tag_characters(std::string_view text);
/// Each bit as a zero-width space (0) or a zero-width non-joiner (1).
std::string in_zero_width(std::string_view text);
/// The text with all that hides in it as tag characters, zero-width bits or base64 spelled out,
/// and with plain quotes and spaces for the typographic ones.
std::string reveal(std::string_view text);

}  // namespace sandproof::agent
