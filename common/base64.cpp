#include "common/base64.h"

#include <cstdint>

// Not OpenSSL's, which would add megabytes to each static program.
namespace common {
namespace {

constexpr uint8_t kNoDigit = 64;
constexpr auto kDigitValues = [] {
  std::array<uint8_t, 256> values{};
  values.fill(kNoDigit);
  for (uint8_t value = 0; value < kNoDigit; ++value) {
    values.at(kBase64Digits[value]) = value;
  }
  return values;
}();

std::optional<std::string> decode_base64_digits(std::string_view digits) {
  std::string bytes;
  uint32_t held = 0;
  unsigned bits = 0;
  for (const unsigned char digit : digits) {
    if (kDigitValues[digit] == kNoDigit) {
      return std::nullopt;
    }
    held = held << 6U | kDigitValues[digit];
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(held >> bits);
    }
  }
  return bytes;
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text;
  uint32_t held = 0;
  unsigned bits = 0;
  for (const unsigned char byte : bytes) {
    held = held << 8U | byte;
    for (bits += 8; bits >= 6; bits -= 6) {
      text += kBase64Digits[held >> (bits - 6) & 63U];
    }
  }
  if (bits > 0) {
    text += kBase64Digits[held << (6 - bits) & 63U];
  }
  return text.append((4 - text.size() % 4) % 4, '=');
}

std::optional<std::string> from_base64(std::string_view text) {
  const size_t digits = text.find_last_not_of('=') + 1;
  if (text.size() % 4 != 0 || text.size() - digits > 2) {
    return std::nullopt;
  }
  return decode_base64_digits(text.substr(0, digits));
}

std::optional<std::string> from_loose_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char each) {
    return std::string_view("= \t\r\n\v\f").find(each) != std::string_view::npos;
  });
  return decode_base64_digits(digits);
}

std::array<std::string, 3> base64_cores(std::string_view bytes) {
  std::array<std::string, 3> cores;
  for (size_t lead = 0; lead < cores.size() && !bytes.empty(); ++lead) {
    const size_t first = (lead * 4 + 2) / 3;
    const size_t end = (lead + bytes.size()) * 4 / 3;
    cores.at(lead) = to_base64(std::string(lead, ' ').append(bytes)).substr(first, end - first);
  }
  return cores;
}

}  // namespace common
