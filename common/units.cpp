#include "common/units.h"

#include <charconv>
#include <cmath>
#include <initializer_list>

#include "common/text.h"

namespace common {
namespace {

struct Unit {
  std::string_view name;
  uint64_t factor;
};

std::optional<uint64_t> parse_quantity(std::string_view text, std::initializer_list<Unit> units) {
  constexpr double kLargest = 9e15;  // Still exact as a double.
  text = trim(text);
  double number = 0;
  const auto [rest, failure] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string name = lowercase(trim({rest, text.end()}));
  for (const Unit& unit : units) {
    const double value = number * static_cast<double>(unit.factor);
    if (failure == std::errc() && unit.name == name && value >= 0 && value <= kLargest) {
      return static_cast<uint64_t>(std::llround(value));
    }
  }
  return std::nullopt;
}

std::string format_quantity(uint64_t value, std::initializer_list<Unit> ascending) {
  Unit best = *ascending.begin();
  for (const Unit& unit : ascending) {
    best = value >= unit.factor ? unit : best;
  }
  const uint64_t tenths = (value * 10 + best.factor / 2) / best.factor;
  return concat(std::to_string(tenths / 10),
                tenths % 10 == 0 ? "" : "." + std::to_string(tenths % 10), " ", best.name);
}

}  // namespace

std::optional<uint64_t> parse_count(std::string_view text) {
  uint64_t count = 0;
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), count);
  return failure == std::errc() && rest == text.end() ? std::optional(count) : std::nullopt;
}

std::optional<uint64_t> parse_bytes(std::string_view text) {
  return parse_quantity(text, {{"b", 1},
                               {"kb", 1000},
                               {"mb", 1000'000},
                               {"gb", 1000'000'000},
                               {"kib", kKiB},
                               {"mib", kMiB},
                               {"gib", kGiB}});
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  const auto count = parse_quantity(
      text,
      {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"min", 60'000}, {"h", 3600'000}, {"d", 86'400'000}});
  return count ? std::optional(std::chrono::milliseconds(*count)) : std::nullopt;
}

std::string format_bytes(uint64_t bytes) {
  return format_quantity(bytes, {{"B", 1}, {"KiB", kKiB}, {"MiB", kMiB}, {"GiB", kGiB}});
}

std::string format_duration(std::chrono::milliseconds duration) {
  return format_quantity(duration.count(), {{"ms", 1}, {"s", 1000}, {"min", 60'000}});
}

}  // namespace common
