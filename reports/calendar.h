#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

// Dates and times as results hold them: UTC, as 2030-01-31 and 2030-01-31T12:00:00Z.
namespace sandproof::calendar {

using Time = std::chrono::sys_seconds;
using Date = std::chrono::sys_days;

Time now();
inline Date date_of(Time time) { return std::chrono::floor<std::chrono::days>(time); }

/// Nothing for any other spelling, or a day that does not exist.
std::optional<Date> parse_date(std::string_view text);
std::optional<Time> parse_time(std::string_view text);
std::string format_date(Date date);
std::string format_time(Time time);

}  // namespace sandproof::calendar
