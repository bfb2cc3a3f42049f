#pragma once

#include <string>

#include "common/config_table.h"
#include "harness/core/scenario/provisions.h"

// Limits as people write and read them.
namespace sandproof {

enum class LimitUnit { milliseconds, millicores, bytes, count };
LimitUnit unit_of(Limit limit);

/// "wall_time", "memory": the key in a [limits] table.
std::string limit_key(Limit limit);
/// "1 s", "0.1 cores", "64 MiB", "32".
std::string format_limit(Limit limit, uint64_t value);

Limits read_limits(const common::ConfigTable& table);

}  // namespace sandproof
