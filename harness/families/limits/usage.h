#pragma once

#include <cstdint>
#include <vector>

#include "harness/core/system/process_table.h"

// What processes use, as the kernel shows it from outside their sandbox.
namespace sandproof {

using Processes = std::vector<RangeProcess>;

/// Private and shared memory that is resident or swapped; mapped files do not count.
uint64_t memory_bytes_of(const Processes& processes);
/// With what they share counted once.
uint64_t proportional_memory_of(const Processes& processes);
uint64_t most_memory_of(const Processes& processes);
/// With that of the children that they have reaped.
uint64_t cpu_milliseconds_of(const Processes& processes);
uint64_t most_descriptors_of(const Processes& processes);

struct DirectoryUse {
  uint64_t files = 0;
  uint64_t bytes = 0;
};

/// Of the first working directory among them whose name ends so, wherever that is mounted.
DirectoryUse use_of_working_directory(const Processes& processes, std::string_view name_end);

}  // namespace sandproof
