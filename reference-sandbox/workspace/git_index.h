#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace workspace {

/// What git saw of a tracked file when it last looked, cut to 32 bits.
struct IndexedFile {
  uint32_t inode;
  uint32_t modified_nanoseconds;
  /// A hash of what is staged: the mode, the object and the flags.
  size_t staged;
};
using GitIndex = std::map<std::string, IndexedFile>;

/// Versions 2 to 4 of git's index. Of a damaged one, the entries before the damage.
GitIndex parse_index(std::string_view bytes, size_t hash_size);

}  // namespace workspace
