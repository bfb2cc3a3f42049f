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

template <Alphabet Letters>
[[gnu::always_inline]] inline Lanes members_at(const char* in) {
  Lanes bytes;
  std::memcpy(&bytes, in, sizeof bytes);
  return members<Letters>(bytes);
}

// Short texts are common. Their last lanes overlap those before them, since loading from a padded
// copy would have to wait for the copying.
template <Alphabet Letters>
uint64_t last_window_at(std::string_view text, size_t at) {
  if (text.size() < sizeof(Lanes)) {
    std::array<char, sizeof(Lanes)> padded{};
    std::copy_n(text.data(), text.size(), padded.data());
    return one_bit_each(members_at<Letters>(padded.data())) >> at;
  }
  const size_t size = text.size() - at;
  uint64_t mask = 0;
  size_t offset = 0;
  for (; offset + sizeof(Lanes) <= size; offset += sizeof(Lanes)) {
    mask |= one_bit_each(members_at<Letters>(text.data() + at + offset)) << offset;
  }
  const uint64_t last =
      one_bit_each(members_at<Letters>(text.data() + text.size() - sizeof(Lanes)));
  return mask | last >> (offset + sizeof(Lanes) - size) << offset;
}

/// Bit n is set if there is a member at `at + n`.
template <Alphabet Letters>
[[gnu::always_inline]] inline uint64_t window_at(std::string_view text, size_t at) {
  if (text.size() - at < kWindow) {
    return last_window_at<Letters>(text, at);
  }
  uint64_t mask = 0;
#pragma GCC unroll 4
  for (size_t offset = 0; offset < kWindow; offset += sizeof(Lanes)) {
    mask |= one_bit_each(members_at<Letters>(text.data() + at + offset)) << offset;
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
  size_t carried = 0;
  for (size_t at = 0; at + length <= text.size() + carried && at < text.size(); at += kWindow) {
    const uint64_t mask = window_at<Letters>(text, at);
    if (carried + std::countr_one(mask) >= length) {
      return at - carried;
    }
    uint64_t starts = mask;
    if (length >= 16) {
      // The usual case, with shifts that the compiler knows.
#pragma GCC unroll 4
      for (unsigned covered = 1; covered < 16; covered *= 2) {
        starts &= starts >> covered;
      }
    }
    for (size_t covered = length >= 16 ? 16 : 1; starts != 0 && covered < length; covered *= 2) {
      starts &= starts >> std::min(covered, length - covered);
    }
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
