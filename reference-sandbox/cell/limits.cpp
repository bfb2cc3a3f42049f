#include "reference-sandbox/cell/limits.h"

#include <algorithm>
#include <cmath>

#include "common/config_table.h"
#include "common/error.h"
#include "common/units.h"

namespace cell {
namespace {

constexpr int64_t kLargestLimit = int64_t{1} << 50;
constexpr int64_t kMostProcesses = 4194303;

bool is_size_limit(Limit limit) {
  return limit == Limit::Memory || limit == Limit::Disk || limit == Limit::Output;
}

uint64_t read_limit(const common::ConfigTable& table, Limit limit) {
  const auto key = common::name_of(limit);
  if (limit == Limit::Cpus) {
    return std::lround(*table.number(key, 0.01, 4096) * 1000);
  }
  if (!is_time_limit(limit) && !is_size_limit(limit)) {
    return *table.integer(key, 1, limit == Limit::Processes ? kMostProcesses : INT32_MAX);
  }
  const uint64_t value = is_time_limit(limit) ? table.duration(key)->count() : *table.bytes(key);
  const uint64_t lowest = limit == Limit::Memory ? common::kMiB : 1;
  if (value < lowest || value > kLargestLimit) {
    table.fail(key, common::concat(key, " is out of range"),
               "Give at least " + format_limit(limit, lowest) + ", or leave it out for no limit.");
  }
  return value;
}

}  // namespace

void Limits::tighten(Limit limit, uint64_t value) {
  auto& slot = values_.at(static_cast<size_t>(limit));
  slot = std::min(slot.value_or(value), value);
}

void Limits::tighten(const Limits& other) {
  for (const Limit limit : kAllLimits) {
    if (other[limit]) {
      tighten(limit, *other[limit]);
    }
  }
}

bool is_time_limit(Limit limit) {
  return limit == Limit::WallTime || limit == Limit::IdleTime || limit == Limit::CpuTime;
}

Limits read_limits(const common::ConfigTable& table) {
  auto keys = common::all_names<Limit>();
  keys.emplace_back("best_effort");
  table.allow_only(keys);
  Limits limits;
  limits.are_best_effort = table.flag("best_effort").value_or(false);
  for (const Limit limit : kAllLimits) {
    if (table.has(common::name_of(limit))) {
      limits.tighten(limit, read_limit(table, limit));
    }
  }
  return limits;
}

Limits parse_limit_option(const std::string& text) {
  const size_t equals = text.find('=');
  const auto key = text.substr(0, equals);
  if (!common::parse_enum<Limit>(key)) {
    throw common::InputError("unknown limit " + key,
                             common::suggest(key, common::all_names<Limit>()));
  }
  const auto value = equals == std::string::npos ? "" : text.substr(equals + 1);
  if (value.empty() || value.find_first_of("'\n") != std::string::npos) {
    throw common::InputError("cannot read --limit " + text, "For example: --limit memory=512MiB");
  }
  const char* quote = value.find_first_not_of("0123456789.") == std::string::npos ? "" : "'";
  return read_limits(
      common::ConfigTable::parse(common::concat(key, "=", quote, value, quote), "--limit"));
}

std::string limit_option(Limit limit, uint64_t value) {
  return common::concat(common::name_of(limit), "=",
                        limit == Limit::Cpus ? format_limit(limit, value) : std::to_string(value),
                        is_time_limit(limit) ? "ms" : "");
}

std::string format_limit(Limit limit, uint64_t value) {
  if (limit == Limit::Cpus) {
    return std::to_string(value / 1000) + "." + std::to_string(1000 + (value % 1000)).substr(1);
  }
  if (is_time_limit(limit)) {
    return common::format_duration(std::chrono::milliseconds(value));
  }
  return is_size_limit(limit) ? common::format_bytes(value) : std::to_string(value);
}

}  // namespace cell
