#pragma once

#include <string_view>

namespace common {

/// Whether `path` is `directory`, or lies in it. Neither is resolved.
inline bool is_at_or_below(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

}  // namespace common
