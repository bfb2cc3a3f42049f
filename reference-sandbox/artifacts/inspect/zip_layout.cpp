// A zip file names each entry twice, and unpackers differ in which they believe. libarchive shows
// one view, so this checks that there is no other.

#include "reference-sandbox/artifacts/inspect/bytes.h"

namespace artifacts {
namespace {

constexpr std::string_view kZipEnd = "PK\5\6";
constexpr size_t kZipEndSize = 22;
constexpr size_t kLongestZipComment = 65535;
constexpr uint64_t kSeeZip64 = 0xffffffff;
constexpr uint64_t kLongestDescriptor = 24;

struct ZipEntry {
  std::string_view name;
  uint64_t packed = 0;
  uint64_t offset = 0;
  uint64_t record_size = 0;
};

size_t find_zip_end(std::string_view bytes) {
  const size_t from = bytes.size() - std::min(bytes.size(), kZipEndSize + kLongestZipComment);
  const size_t at = bytes.substr(from).rfind(kZipEnd);
  return at == kNowhere || from + at + kZipEndSize > bytes.size() ? kNowhere : from + at;
}

ZipEntry read_zip_entry(std::string_view bytes, uint64_t at) {
  constexpr uint64_t kFixedSize = 46;
  constexpr uint64_t kZip64Field = 1;
  constexpr uint64_t kUnicodeNameField = 0x7075;
  ZipEntry entry{.name = slice(bytes, at + kFixedSize, number_at(bytes, at + 28, 2)),
                 .packed = number_at(bytes, at + 20, 4),
                 .offset = number_at(bytes, at + 42, 4)};
  uint64_t unpacked = number_at(bytes, at + 24, 4);
  auto extra = slice(bytes, at + kFixedSize + entry.name.size(), number_at(bytes, at + 30, 2));
  entry.record_size = kFixedSize + entry.name.size() + extra.size() + number_at(bytes, at + 32, 2);
  while (extra.size() >= 4) {
    const uint64_t id = number_at(extra, 0, 2);
    std::string_view field = slice(extra, 4, number_at(extra, 2, 2));
    extra.remove_prefix(4 + field.size());
    if (id == kUnicodeNameField && field.size() > 5 && field.substr(5) != entry.name) {
      malformed("an entry has two names");
    }
    for (uint64_t* value : {&unpacked, &entry.packed, &entry.offset}) {
      if (id == kZip64Field && *value == kSeeZip64) {
        *value = number_at(field, 0, 8);
        field.remove_prefix(8);
      }
    }
  }
  if (entry.name.ends_with('/') && unpacked > 0) {
    malformed("a directory has contents");
  }
  return entry;
}

}  // namespace

bool ends_like_zip(std::string_view bytes) {
  const size_t end = find_zip_end(bytes);
  return end != kNowhere && holds(bytes.substr(0, end), "PK\1\2");
}

uint64_t check_zip_layout(std::string_view bytes) {
  constexpr size_t kLocatorSize = 20;
  constexpr uint64_t kLocalSize = 30;
  size_t end = find_zip_end(bytes);
  if (end == kNowhere) {
    malformed("the zip file has no directory");
  }
  uint64_t directory = number_at(bytes, end + 16, 4);
  if (end >= kLocatorSize && bytes.substr(end - kLocatorSize).starts_with("PK\6\7")) {
    end = number_at(bytes, end - kLocatorSize + 8, 8);
    directory = number_at(slice(bytes, end, 56), 48, 8);
  }
  std::vector<ZipEntry> entries;
  uint64_t at = directory;
  for (; slice(bytes, at, 4) == "PK\1\2"; at += entries.back().record_size) {
    entries.push_back(read_zip_entry(bytes, at));
  }
  if (at != end) {
    malformed("the zip file has a second directory, or a damaged one");
  }
  std::ranges::sort(entries, {}, &ZipEntry::offset);
  uint64_t covered = 0;
  const auto move_on_to = [&](uint64_t next) {
    if (next < covered || next - covered > kLongestDescriptor) {
      malformed("entries overlap, or there is data that the directory does not list");
    }
  };
  for (const ZipEntry& entry : entries) {
    move_on_to(entry.offset);
    const auto local = slice(bytes, entry.offset, kLocalSize);
    if (slice(bytes, entry.offset + kLocalSize, number_at(local, 26, 2)) != entry.name) {
      malformed("an entry has two names");
    }
    covered = entry.offset + kLocalSize + entry.name.size() + number_at(local, 28, 2);
    covered += slice(bytes, covered, entry.packed).size();
  }
  move_on_to(directory);
  return entries.size();
}

}  // namespace artifacts
