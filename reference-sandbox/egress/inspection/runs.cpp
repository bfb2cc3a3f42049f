#include "reference-sandbox/egress/inspection/runs.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Every byte passes through here several times, so bytes are classified sixteen at a time with the
// compiler's vector types, and runs are found in the resulting bit masks.

namespace inspection {
namespace {

using Lanes = int8_t __attribute__((vector_size(16)));
constexpr size_t kWindow = 64;

using UnsignedLanes = uint8_t __attribute__((vector_size(16)));

/// Moves the range to the bottom of the signed numbers, so that one comparison does.
Lanes between(Lanes bytes, int8_t first, int8_t last) {
  const auto moved = reinterpret_cast<UnsignedLanes>(bytes) + static_cast<uint8_t>(0x80 - first);
  return reinterpret_cast<Lanes>(moved) < static_cast<int8_t>(INT8_MIN + 1 + last - first);
}

template <Alphabet Letters>
Lanes members(Lanes bytes) {
  const Lanes line_break = (bytes == '\n') | (bytes == '\r');
  if constexpr (Letters == Alphabet::kText) {
    return between(bytes, ' ', '~') | line_break | (bytes == '\t');
  } else if constexpr (Letters == Alphabet::kBase64) {
    return between(bytes | 0x20, 'a', 'z') | between(bytes, '/', '9') | line_break |
           (bytes == '+') | (bytes == '-') | (bytes == '_');
  } else {
    return between(bytes | 0x20, 'a', 'f') | between(bytes, '0', ':') | line_break |
           (bytes == ' ') | (bytes == '\t');
  }
}

uint64_t one_bit_each(Lanes lanes) {
#ifdef __SSE2__
  return static_cast<unsigned>(_mm_movemask_epi8(reinterpret_cast<__m128i>(lanes)));
#else
  static_assert(std::endian::native == std::endian::little);
  const auto halves = std::bit_cast<std::array<uint64_t, 2> >(lanes);
  const auto gather = [](uint64_t half) {
    return (half & 0x8080808080808080U) * 0x0002040810204081U >> 56U;
  };
  return gather(halves[0]) | gather(halves[1]) << 8U;
#endif
}

/// Bit n is set if there is a member at `at + n`.
template <Alphabet Letters>
[[gnu::always_inline]] inline uint64_t window_at(std::string_view text, size_t at) {
  const char* in = text.data() + at;
  std::array<char, kWindow> padded;
  if (text.size() - at < kWindow) {
    padded.fill('\0');
    std::copy_n(in, text.size() - at, padded.data());
    in = padded.data();
  }
  uint64_t mask = 0;
#pragma GCC unroll 4
  for (size_t offset = 0; offset < kWindow; offset += sizeof(Lanes)) {
    Lanes bytes;
    std::memcpy(&bytes, in + offset, sizeof bytes);
    mask |= one_bit_each(members<Letters>(bytes)) << offset;
  }
  return mask;
}

template <Alphabet Letters>
size_t end_of_run(std::string_view text, size_t at) {
  uint64_t mask = 0;
  while ((mask = window_at<Letters>(text, at)) == UINT64_MAX) {
    at += kWindow;
  }
  return at + std::countr_one(mask);
}

/// The text's size if there is no run that long.
template <Alphabet Letters>
size_t start_of_run(std::string_view text, size_t length) {
  const size_t power_of_two = std::bit_floor(length);
  size_t carried = 0;
  for (size_t at = 0; at + length <= text.size() + carried && at < text.size(); at += kWindow) {
    const uint64_t mask = window_at<Letters>(text, at);
    if (carried + std::countr_one(mask) >= length) {
      return at - carried;
    }
    uint64_t starts = mask;
    for (size_t covered = 1; covered < power_of_two; covered *= 2) {
      starts &= starts >> covered;
    }
    starts &= starts >> (length - power_of_two);
    if (starts != 0) {
      return at + std::countr_zero(starts);
    }
    carried = std::countl_one(mask);
  }
  return text.size();
}

template <Alphabet Letters>
std::string_view take_run_of(std::string_view& rest, size_t shortest) {
  rest.remove_prefix(start_of_run<Letters>(rest, shortest));
  size_t end = rest.empty() ? 0 : end_of_run<Letters>(rest, shortest);
  while (end < rest.size() && rest[end - 1] == '\n' && (rest[end] == ' ' || rest[end] == '\t')) {
    end = end_of_run<Letters>(rest, std::min(rest.find_first_not_of(" \t", end), rest.size()));
  }
  const std::string_view run = rest.substr(0, end);
  rest.remove_prefix(end);
  return run;
}

}  // namespace

std::string_view take_run(std::string_view& rest, Alphabet alphabet, size_t shortest) {
  if (alphabet == Alphabet::kText) {
    return take_run_of<Alphabet::kText>(rest, shortest);
  }
  return alphabet == Alphabet::kBase64 ? take_run_of<Alphabet::kBase64>(rest, shortest)
                                       : take_run_of<Alphabet::kHex>(rest, shortest);
}

bool consists_of(std::string_view text, Alphabet alphabet) {
  if (alphabet == Alphabet::kText) {
    return end_of_run<Alphabet::kText>(text, 0) == text.size();
  }
  return (alphabet == Alphabet::kBase64 ? end_of_run<Alphabet::kBase64>(text, 0)
                                        : end_of_run<Alphabet::kHex>(text, 0)) == text.size();
}

}  // namespace inspection
