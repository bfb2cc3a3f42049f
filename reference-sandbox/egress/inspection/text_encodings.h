#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace inspection {

/// An encoding in which each character stands for a fixed number of bits.
struct DigitEncoding {
  std::string_view name;
  unsigned bits_per_digit;
  /// Stray digits in front move the data by a multiple of this many bits.
  unsigned alignment_step;
  /// For each byte: its value as a digit, or a mark for a separator or a foreign character.
  std::array<uint8_t, 256> values;
};

/// Both alphabets, across line breaks and the indentation after them.
extern const DigitEncoding kBase64;
/// Either case, across white space and colons.
extern const DigitEncoding kHex;

/// The next run of printable ASCII that is long enough, or nothing. Advances `rest` past it.
std::string_view take_text(std::string_view& rest, size_t shortest);

/// The next run of digits that could hold `fewest_bytes`, or nothing. Advances `rest` past it.
std::string_view take_digits(std::string_view& rest, const DigitEncoding& encoding,
                             size_t fewest_bytes);

/// Replaces `bytes` with the bits of a run, padded with zeros to a whole byte.
void decode_digits(std::string_view run, const DigitEncoding& encoding, std::string& bytes);

/// Shifts the whole string left by 1 to 7 bits.
void drop_leading_bits(std::string& bytes, unsigned count);

/// Undoes one level of %XX, \uXXXX, \xXX and JSON's short escapes. False if there is none.
bool unescape(std::string_view text, std::string& bytes);

}  // namespace inspection
