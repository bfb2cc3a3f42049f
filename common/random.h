#pragma once

#include <cstdint>
#include <string>

namespace common {

/// From the kernel's generator, so fit for secrets.
std::string random_bytes(size_t count);
std::string random_hex(size_t byte_count);
/// In [lowest, highest].
uint64_t random_between(uint64_t lowest, uint64_t highest);

}  // namespace common
