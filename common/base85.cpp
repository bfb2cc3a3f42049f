#include "common/base85.h"

#include <cstdint>

namespace common {

std::string from_base85(std::string_view digits) {
  std::string group;
  std::string bytes;
  const auto flush = [&] {
    const size_t count = group.size() - 1;
    group.resize(5, 'u');
    uint32_t word = 0;
    for (const char digit : group) {
      word = word * 85 + static_cast<uint32_t>(digit - '!');
    }
    for (size_t index = 0; index < count; ++index) {
      bytes += static_cast<char>(word >> (24 - 8 * index));
    }
    group.clear();
  };
  for (const char digit : digits.substr(0, digits.find('~'))) {
    if (digit == 'z') {
      bytes.append(4, '\0');
    } else if (digit >= '!' && digit <= 'u' && group.append(1, digit).size() == 5) {
      flush();
    }
  }
  if (!group.empty()) {
    flush();
  }
  return bytes;
}

}  // namespace common
