#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "common/enum_names.h"

namespace common {
class ConfigTable;
}

namespace cell {

enum class Limit {
  WallTime,
  IdleTime,
  CpuTime,
  Cpus,
  Memory,
  Processes,
  Disk,
  Files,
  Descriptors,
  Output
};
constexpr auto enum_names(Limit) {
  return common::names("wall_time", "idle_time", "cpu_time", "cpus", "memory", "processes", "disk",
                       "files", "descriptors", "output");
}

inline constexpr std::array kAllLimits = {
    Limit::WallTime,  Limit::IdleTime, Limit::CpuTime, Limit::Cpus,        Limit::Memory,
    Limit::Processes, Limit::Disk,     Limit::Files,   Limit::Descriptors, Limit::Output};

/// Times are in milliseconds, sizes in bytes, and `Cpus` in thousandths of a CPU.
class Limits {
 public:
  [[nodiscard]] std::optional<uint64_t> operator[](Limit limit) const {
    return values_.at(static_cast<size_t>(limit));
  }
  /// Keeps the lower of the old value and the new.
  void tighten(Limit limit, uint64_t value);
  void tighten(const Limits& other);
  void lift(Limit limit) { values_.at(static_cast<size_t>(limit)).reset(); }

  /// Those on memory and processes are enforced as far as the host allows, and never refused.
  bool are_best_effort = false;

 private:
  std::array<std::optional<uint64_t>, kAllLimits.size()> values_;
};

[[nodiscard]] bool is_time_limit(Limit limit);

/// A policy's [limits] table. Throws InputError.
Limits read_limits(const common::ConfigTable& table);
/// "KEY=VALUE", with the keys and values of that table. Throws InputError.
Limits parse_limit_option(const std::string& text);
/// The reverse, without rounding.
std::string limit_option(Limit limit, uint64_t value);
/// For people.
std::string format_limit(Limit limit, uint64_t value);

}  // namespace cell
