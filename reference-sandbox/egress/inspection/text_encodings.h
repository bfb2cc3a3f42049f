#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "reference-sandbox/egress/inspection/runs.h"

namespace inspection {

/// An encoding in which each character stands for a fixed number of bits.
struct DigitEncoding {
  std::string_view name;
  Alphabet alphabet;
  unsigned bits_per_digit;
  /// Stray digits in front move the data by a multiple of this many bits.
  unsigned alignment_step;
  /// For each byte: its value as a digit, or 64 if it is none.
  std::array<uint8_t, 256> values;
};

extern const DigitEncoding kBase64;
extern const DigitEncoding kHex;

/// Replaces `bytes` with the bits of a run, padded with zeros to a whole byte.
void decode_digits(std::string_view run, const DigitEncoding& encoding, std::string& bytes);

/// Shifts the whole string left by 1 to 7 bits.
void drop_leading_bits(std::string& bytes, unsigned count);

/// Undoes one level of %XX, \uXXXX, \xXX and JSON's short escapes. False if there is none.
bool unescape(std::string_view text, std::string& bytes);

}  // namespace inspection
