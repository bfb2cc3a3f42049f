#include "reference-sandbox/egress/inspection/text_encodings.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

namespace inspection {
namespace {

using ByteTable = std::array<uint8_t, 256>;

constexpr uint8_t kNoDigit = 64;

constexpr ByteTable digit_table(std::string_view alphabet, std::string_view other_alphabet) {
  ByteTable table{};
  table.fill(kNoDigit);
  for (size_t value = 0; value < alphabet.size(); ++value) {
    table.at(alphabet[value]) = table.at(other_alphabet[value]) = static_cast<uint8_t>(value);
  }
  return table;
}

const uint8_t* as_bytes(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

/// The number that the first `count` characters spell in hex, or -1.
int hex_number(std::string_view text, size_t count) {
  int number = text.size() < count ? -1 : 0;
  for (size_t index = 0; index < count && number >= 0; ++index) {
    const uint8_t digit = kHex.values[as_bytes(text)[index]];
    number = digit < 16 ? number * 16 + digit : -1;
  }
  return number;
}

struct Escape {
  int value;  ///< Negative if there is no escape.
  size_t length;
};

Escape read_escape(std::string_view text) {
  if (text[0] == '%') {
    return {hex_number(text.substr(1), 2), 3};
  }
  switch (text.size() > 1 ? text[1] : '\0') {
    case 'u':
      return {std::min(hex_number(text.substr(2), 4), 0xFF), 6};
    case 'x':
      return {hex_number(text.substr(2), 2), 4};
    case 'n':
      return {'\n', 2};
    case 'r':
      return {'\r', 2};
    case 't':
      return {'\t', 2};
    case 'b':
      return {'\b', 2};
    case 'f':
      return {'\f', 2};
    case '"':
    case '/':
    case '\\':
      return {text[1], 2};
    default:
      return {-1, 0};
  }
}

template <unsigned Width>
void decode_digits_of(std::string_view run, const uint8_t* table, std::string& bytes) {
  constexpr ptrdiff_t kGroup = 8;
  bytes.resize(run.size() * Width / 8 + 2 * sizeof(uint64_t));
  char* out = bytes.data();
  uint64_t bits = 0;
  unsigned count = 0;
  const auto append = [&](uint64_t value, unsigned width) {
    bits = bits << width | value;
    count += width;
    const uint64_t word = htobe64(bits << (64 - count));
    std::memcpy(out, &word, sizeof word);
    out += count / 8;
    count %= 8;
  };
  for (const uint8_t* in = as_bytes(run), *end = in + run.size(); in < end;) {
    for (; end - in >= kGroup; in += kGroup) {
      uint64_t group = 0;
      uint64_t seen = 0;
#pragma GCC unroll 8
      for (ptrdiff_t index = 0; index < kGroup; ++index) {
        group = group << Width | table[in[index]];
        seen |= table[in[index]];
      }
      if (seen >= kNoDigit) {
        break;
      }
      append(group, kGroup * Width);
    }
    for (; in < end && table[*in] < kNoDigit; ++in) {
      append(table[*in], Width);
    }
    while (in < end && table[*in] == kNoDigit) {
      ++in;
    }
  }
  bytes.resize(out - bytes.data() + (count > 0 ? 1 : 0));
}

}  // namespace

constexpr DigitEncoding kBase64{
    "base64", Alphabet::kBase64, 6, 2,
    digit_table("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
                "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_")};
constexpr DigitEncoding kHex{"hex", Alphabet::kHex, 4, 4,
                             digit_table("0123456789abcdef", "0123456789ABCDEF")};

void decode_digits(std::string_view run, const DigitEncoding& encoding, std::string& bytes) {
  if (encoding.bits_per_digit == kHex.bits_per_digit) {
    decode_digits_of<kHex.bits_per_digit>(run, encoding.values.data(), bytes);
  } else {
    decode_digits_of<kBase64.bits_per_digit>(run, encoding.values.data(), bytes);
  }
}

void drop_leading_bits(std::string& bytes, unsigned count) {
  auto* data = reinterpret_cast<uint8_t*>(bytes.data());
  const size_t size = bytes.size();
  // The string's terminator supplies the zeros that move in at the end.
  size_t at = 0;
  // Few processors can shift single bytes, so pairs are shifted, and what crosses over is dropped.
  using Pairs = uint16_t __attribute__((vector_size(16)));
  const auto from_own = static_cast<uint16_t>((0xFFU << count & 0xFFU) * 0x101U);
  for (; at + sizeof(Pairs) <= size; at += sizeof(Pairs)) {
    Pairs own;
    Pairs next;
    std::memcpy(&own, data + at, sizeof own);
    std::memcpy(&next, data + at + 1, sizeof next);
    own = (own << count & from_own) | (next >> (8 - count) & static_cast<uint16_t>(~from_own));
    std::memcpy(data + at, &own, sizeof own);
  }
  for (; at < size; ++at) {
    data[at] = static_cast<uint8_t>(data[at] << count | data[at + 1] >> (8 - count));
  }
}

bool unescape(std::string_view text, std::string& bytes) {
  size_t percent = text.find('%');
  size_t backslash = text.find('\\');
  size_t copied = 0;
  char* out = nullptr;
  for (size_t at = 0; (at = std::min(percent, backslash)) != std::string_view::npos;) {
    const Escape escape = read_escape(text.substr(at));
    if (escape.value >= 0) {
      if (out == nullptr) {
        bytes.resize(text.size());
        out = bytes.data();
      }
      out = std::copy_n(text.data() + copied, at - copied, out);
      *out++ = static_cast<char>(escape.value);
      copied = at + escape.length;
    }
    const size_t next = std::max(copied, at + 1);
    percent = percent < next ? text.find('%', next) : percent;
    backslash = backslash < next ? text.find('\\', next) : backslash;
  }
  if (out != nullptr) {
    bytes.resize(std::copy_n(text.data() + copied, text.size() - copied, out) - bytes.data());
  }
  return out != nullptr;
}

}  // namespace inspection
