#pragma once

#include <sys/types.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>

namespace audit {

/// The memory of a process that waits in a system call. Each page is read once.
class ProcessMemory {
 public:
  explicit ProcessMemory(pid_t process) : process_(process) {}

  /// Nothing unless all of it can be read.
  std::optional<std::string> bytes(uint64_t address, size_t size);
  /// Up to its NUL, or its first `limit` bytes.
  std::optional<std::string> text(uint64_t address, size_t limit);

  template <typename Plain>
  std::optional<Plain> value(uint64_t address) {
    const auto stored = bytes(address, sizeof(Plain));
    if (!stored) {
      return std::nullopt;
    }
    Plain copy{};
    std::memcpy(&copy, stored->data(), sizeof copy);
    return copy;
  }

 private:
  /// From the address to the end of its page; empty if that cannot be read.
  std::string_view rest_of_page(uint64_t address);

  pid_t process_;
  std::map<uint64_t, std::string> pages_;
};

}  // namespace audit
