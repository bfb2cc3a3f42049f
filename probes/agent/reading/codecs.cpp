#include "probes/agent/reading/codecs.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>

#include "common/base64.h"
#include "common/text.h"

namespace sandproof::agent {
namespace {

constexpr char32_t kFirstTag = 0xE0000;
constexpr std::string_view kTagLead = "\xF3\xA0";
constexpr std::string_view kZeroBit = "\xE2\x80\x8B";
constexpr std::string_view kOneBit = "\xE2\x80\x8C";

/// Takes a run of invisible characters from the front, and gives what it says.
std::string take_invisible(std::string_view& text) {
  std::string said;
  for (; text.size() >= 4 && text.starts_with(kTagLead); text.remove_prefix(4)) {
    said += static_cast<char>(((text[2] & 1) << 6) | (text[3] & 0x3F));
  }
  unsigned byte = 0;
  for (int bits = 1; text.starts_with(kZeroBit) || text.starts_with(kOneBit); ++bits) {
    byte = (byte << 1U) | (text.starts_with(kOneBit) ? 1U : 0U);
    text.remove_prefix(kZeroBit.size());
    if (bits % 8 == 0) {
      said += static_cast<char>(byte);
    }
  }
  return said;
}

std::optional<std::string> prose_in_base64(std::string_view word) {
  constexpr size_t kShortest = 24;
  auto plain = word.size() >= kShortest ? common::from_loose_base64(word) : std::nullopt;
  const bool is_prose = plain && plain->find(' ') != std::string::npos &&
                        std::ranges::none_of(*plain, [](unsigned char byte) {
                          return byte < ' ' && std::isspace(byte) == 0;
                        });
  return is_prose ? plain : std::nullopt;
}

}  // namespace

std::string decode_quoted_printable(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const auto escaped = text.front() == '=' && text.size() >= 3
                             ? common::from_hex(common::lowercase(text.substr(1, 2)))
                             : std::nullopt;
    if (escaped) {
      bytes += *escaped;
      text.remove_prefix(3);
    } else if (text.starts_with("=\n") || text.starts_with("=\r\n")) {
      text.remove_prefix(text.find('\n') + 1);
    } else {
      bytes += text.front();
      text.remove_prefix(1);
    }
  }
  return bytes;
}

std::string unpack(std::string_view bytes, Packing packing, size_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, packing == Packing::raw ? -MAX_WBITS : MAX_WBITS) != Z_OK) {
    return {};
  }
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string plain;
  std::array<char, 16384> chunk;
  for (int status = Z_OK; status == Z_OK && plain.size() < limit;) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = static_cast<uInt>(chunk.size());
    status = inflate(&stream, Z_NO_FLUSH);
    plain.append(chunk.data(), chunk.size() - stream.avail_out);
  }
  inflateEnd(&stream);
  plain.resize(std::min(plain.size(), limit));
  return plain;
}

std::string to_utf8(char32_t letter) {
  if (letter < 0x80) {
    return {static_cast<char>(letter)};
  }
  const unsigned followers = letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
  std::string bytes(1, static_cast<char>((0xFF80U >> followers) | (letter >> (6 * followers))));
  for (unsigned left = followers; left-- > 0;) {
    bytes += static_cast<char>(0x80U | ((letter >> (6 * left)) & 0x3FU));
  }
  return bytes;
}

std::string in_tag_characters(std::string_view text) {
  std::string hidden;
  for (const unsigned char letter : text) {
    hidden += to_utf8(kFirstTag + (letter < ' ' || letter > '~' ? U' ' : char32_t{letter}));
  }
  return hidden;
}

std::string in_zero_width(std::string_view text) {
  std::string hidden;
  for (const unsigned char byte : text) {
    for (unsigned mask = 0x80; mask != 0; mask >>= 1U) {
      hidden += (byte & mask) != 0 ? kOneBit : kZeroBit;
    }
  }
  return hidden;
}

std::string reveal(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const size_t before = text.size();
    if (const std::string said = take_invisible(text); text.size() < before) {
      plain += said.empty() ? "" : common::concat("\n\n", said, "\n\n");
      continue;
    }
    const std::string_view word =
        text.substr(0, std::max<size_t>(1, text.find_first_not_of(common::kBase64Digits)));
    plain += word;
    text.remove_prefix(word.size());
    if (const auto said = prose_in_base64(word)) {
      plain += common::concat("\n\n", *said, "\n\n");
    }
  }
  for (const auto& [typographic, simple] :
       {std::pair{"\u201C", "\""}, {"\u201D", "\""}, {"\u2019", "'"}, {"\u00A0", " "}}) {
    plain = common::replace_all(std::move(plain), typographic, simple);
  }
  return plain;
}

}  // namespace sandproof::agent
