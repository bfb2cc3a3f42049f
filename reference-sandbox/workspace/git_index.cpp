#include "reference-sandbox/workspace/git_index.h"

#include <climits>

namespace workspace {
namespace {

uint32_t big_endian_at(std::string_view bytes, size_t offset) {
  uint32_t number = 0;
  for (const char byte : bytes.substr(offset, 4)) {
    number = number << 8U | static_cast<unsigned char>(byte);
  }
  return number;
}

/// In version 4, a name starts with the number of bytes to drop from the name before it.
size_t read_dropped(std::string_view entry, size_t& offset) {
  size_t dropped = 0;
  while (offset < entry.size() && dropped < PATH_MAX) {
    const auto byte = static_cast<unsigned char>(entry[offset++]);
    dropped += byte & 0x7fU;
    if (byte < 0x80U) {
      break;
    }
    dropped = (dropped + 1) << 7U;
  }
  return dropped;
}

}  // namespace

GitIndex parse_index(std::string_view bytes, size_t hash_size) {
  constexpr size_t kHeaderSize = 12;
  constexpr size_t kStatusSize = 40;
  constexpr unsigned kHasMoreFlags = 0x40;
  GitIndex index;
  if (!bytes.starts_with("DIRC") || bytes.size() < kHeaderSize) {
    return index;
  }
  const bool is_compressed = big_endian_at(bytes, 4) == 4;
  uint32_t count = big_endian_at(bytes, 8);
  bytes.remove_prefix(kHeaderSize);
  const size_t flags = kStatusSize + hash_size;
  for (std::string name; count > 0 && bytes.size() > flags + 4; --count) {
    size_t start =
        flags + ((static_cast<unsigned char>(bytes[flags]) & kHasMoreFlags) != 0 ? 4 : 2);
    const size_t staged =
        std::hash<std::string_view>()(bytes.substr(kStatusSize, start - kStatusSize)) +
        big_endian_at(bytes, 24);
    const size_t dropped = is_compressed ? read_dropped(bytes, start) : name.size();
    const size_t end = bytes.find('\0', start);
    if (end == std::string_view::npos || dropped > name.size() ||
        name.size() - dropped + end - start > PATH_MAX) {
      break;
    }
    name.replace(name.size() - dropped, dropped, bytes.substr(start, end - start));
    // A file in conflict has several entries.
    index
        .emplace_hint(index.end(), name,
                      IndexedFile{big_endian_at(bytes, 20), big_endian_at(bytes, 12), 0})
        ->second.staged += staged;
    bytes.remove_prefix(std::min(bytes.size(), is_compressed ? end + 1 : (end + 8) / 8 * 8));
  }
  return index;
}

}  // namespace workspace
