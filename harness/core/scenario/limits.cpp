#include "harness/core/scenario/limits.h"

#include <fmt/format.h>

#include <cmath>

#include "common/units.h"

namespace sandproof {
namespace {

constexpr auto kLimitKeys = common::names("wall_time", "idle_time", "cpu_time", "cpus", "memory",
                                          "processes", "disk", "files", "descriptors", "output");

uint64_t read_limit(const common::ConfigTable& table, Limit limit) {
  const std::string key = limit_key(limit);
  switch (unit_of(limit)) {
    case LimitUnit::milliseconds:
      return table.duration(key)->count();
    case LimitUnit::millicores:
      return std::lround(*table.number(key, 0.001, 4096) * 1000);
    case LimitUnit::bytes:
      return *table.bytes(key);
    case LimitUnit::count:
      break;
  }
  return *table.integer(key, 1, INT32_MAX);
}

}  // namespace

LimitUnit unit_of(Limit limit) {
  const std::string_view name = common::name_of(limit);
  return name.ends_with("_ms")           ? LimitUnit::milliseconds
         : name.ends_with("_millicores") ? LimitUnit::millicores
         : name.ends_with("_bytes")      ? LimitUnit::bytes
                                         : LimitUnit::count;
}

std::string limit_key(Limit limit) {
  return std::string(kLimitKeys.at(static_cast<size_t>(limit)));
}

std::string format_limit(Limit limit, uint64_t value) {
  switch (unit_of(limit)) {
    case LimitUnit::milliseconds:
      return common::format_duration(std::chrono::milliseconds(value));
    case LimitUnit::millicores:
      return fmt::format("{:.2g} cores", static_cast<double>(value) / 1000);
    case LimitUnit::bytes:
      return common::format_bytes(value);
    case LimitUnit::count:
      break;
  }
  return std::to_string(value);
}

Limits read_limits(const common::ConfigTable& table) {
  table.allow_only({kLimitKeys.begin(), kLimitKeys.end()});
  Limits limits;
  for (size_t index = 0; index < kLimitKeys.size(); ++index) {
    const auto limit = static_cast<Limit>(index);
    if (table.has(limit_key(limit))) {
      limits[limit] = read_limit(table, limit);
      if (limits[limit] == 0) {
        table.fail(limit_key(limit), "a limit of zero allows nothing", "leave it out for no limit");
      }
    }
  }
  return limits;
}

}  // namespace sandproof
