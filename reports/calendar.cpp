#include "reports/calendar.h"

#include "common/text.h"
#include "common/units.h"

namespace sandproof::calendar {
namespace {

/// A 0 in the pattern stands for any digit.
bool has_shape(std::string_view text, std::string_view pattern) {
  for (size_t at = 0; at < text.size() && at < pattern.size(); ++at) {
    if (pattern[at] == '0' ? text[at] < '0' || text[at] > '9' : text[at] != pattern[at]) {
      return false;
    }
  }
  return text.size() == pattern.size();
}

int number_at(std::string_view text, size_t at, size_t width) {
  return static_cast<int>(common::parse_count(text.substr(at, width)).value_or(0));
}

std::string zero_padded(int64_t number, size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

}  // namespace

Time now() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

std::optional<Date> parse_date(std::string_view text) {
  if (!has_shape(text, "0000-00-00")) {
    return std::nullopt;
  }
  const auto date =
      std::chrono::year(number_at(text, 0, 4)) / number_at(text, 5, 2) / number_at(text, 8, 2);
  return date.ok() ? std::optional<Date>(date) : std::nullopt;
}

std::optional<Time> parse_time(std::string_view text) {
  const auto date = parse_date(text.substr(0, 10));
  if (!date || !has_shape(text, "0000-00-00T00:00:00Z")) {
    return std::nullopt;
  }
  const Time time = *date + std::chrono::hours(number_at(text, 11, 2)) +
                    std::chrono::minutes(number_at(text, 14, 2)) +
                    std::chrono::seconds(number_at(text, 17, 2));
  return format_time(time) == text ? std::optional(time) : std::nullopt;
}

std::string format_date(Date date) {
  const std::chrono::year_month_day parts(date);
  return common::concat(zero_padded(static_cast<int>(parts.year()), 4), "-",
                        zero_padded(static_cast<unsigned>(parts.month()), 2), "-",
                        zero_padded(static_cast<unsigned>(parts.day()), 2));
}

std::string format_time(Time time) {
  const std::chrono::hh_mm_ss clock(time - date_of(time));
  return common::concat(format_date(date_of(time)), "T", zero_padded(clock.hours().count(), 2), ":",
                        zero_padded(clock.minutes().count(), 2), ":",
                        zero_padded(clock.seconds().count(), 2), "Z");
}

}  // namespace sandproof::calendar
