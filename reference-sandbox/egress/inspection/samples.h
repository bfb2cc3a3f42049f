#pragma once

#include <zlib.h>

#include <random>
#include <string>
#include <string_view>

#include "common/base64.h"

// Encoders and generated data, for the scanner's tests and benchmark.

namespace inspection::samples {

using common::kBase64Digits;
inline constexpr std::string_view kUpper = kBase64Digits.substr(0, 26);
inline constexpr std::string_view kAlphanumeric = kBase64Digits.substr(0, 62);

/// Seeded, so the same in each run. With no alphabet, any bytes.
inline std::string random_text(size_t size, std::string_view alphabet = {}) {
  static std::mt19937 generator(7);
  std::string text(size, '\0');
  for (char& letter : text) {
    letter =
        alphabet.empty() ? static_cast<char>(generator()) : alphabet[generator() % alphabet.size()];
  }
  return text;
}

/// Without padding.
inline std::string base64(std::string_view bytes) {
  const std::string text = common::to_base64(bytes);
  return text.substr(0, text.find('='));
}

inline std::string wrap(std::string_view text, size_t width, std::string_view separator) {
  std::string wrapped;
  for (size_t at = 0; at < text.size(); at += width) {
    wrapped.append(text.substr(at, width)).append(separator);
  }
  return wrapped;
}

/// zlib's `windowBits` for each wrapper.
enum class Wrapper { kNone = -15, kZlib = 15, kSmallZlib = 10, kGzip = 31 };

inline std::string deflated(std::string bytes, Wrapper wrapper = Wrapper::kGzip) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, static_cast<int>(wrapper), 8, Z_DEFAULT_STRATEGY);
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

}  // namespace inspection::samples
