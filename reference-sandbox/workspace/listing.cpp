#include "reference-sandbox/workspace/listing.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstring>

namespace workspace {
namespace {

// A name ends with NUL, and a list with a character that no name has. Neither the zeros nor the
// early end that a crash can leave is valid.
constexpr char kEndOfList = '/';

struct ListingHead {
  uint64_t inode;
  Time changed;
  uint64_t is_lead;
};

void append_listing(const Listing& listing, std::string& bytes) {
  const ListingHead head{listing.inode, listing.changed, listing.is_lead ? 1U : 0U};
  bytes.append(listing.name).append(1, '\0');
  bytes.append(reinterpret_cast<const char*>(&head), sizeof head);
  for (const auto& name : listing.suspects) {
    bytes.append(name).append(1, '\0');
  }
  bytes += kEndOfList;
  for (const Listing& inner : listing.below) {
    append_listing(inner, bytes);
  }
  bytes += kEndOfList;
}

bool take_name(std::string_view& bytes, std::string& name) {
  const size_t end = bytes.find('\0');
  if (end == 0 || end == std::string_view::npos) {
    return false;
  }
  name = bytes.substr(0, end);
  bytes.remove_prefix(end + 1);
  return true;
}

bool take_end_of_list(std::string_view& bytes) {
  const bool is_end = bytes.starts_with(kEndOfList);
  bytes.remove_prefix(is_end ? 1 : 0);
  return is_end;
}

bool take_listing(std::string_view& bytes, Listing& listing, size_t depth) {
  ListingHead head{};
  if (depth > kLongestSearchedPath / 2 || !take_name(bytes, listing.name) ||
      bytes.size() < sizeof head) {
    return false;
  }
  std::memcpy(&head, bytes.data(), sizeof head);
  bytes.remove_prefix(sizeof head);
  listing.inode = head.inode;
  listing.changed = head.changed;
  listing.is_lead = head.is_lead != 0;
  while (!take_end_of_list(bytes)) {
    if (!take_name(bytes, listing.suspects.emplace_back())) {
      return false;
    }
  }
  while (!take_end_of_list(bytes)) {
    if (!take_listing(bytes, listing.below.emplace_back(), depth + 1)) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string encode_listing(const Listing& listing) {
  std::string bytes;
  append_listing(listing, bytes);
  return bytes;
}

std::optional<Listing> decode_listing(std::string_view bytes) {
  Listing listing;
  const bool is_whole = take_listing(bytes, listing, 0) && bytes.empty();
  return is_whole ? std::optional(std::move(listing)) : std::nullopt;
}

bool keeps_own_times(int directory) {
  constexpr uint32_t kZfs = 0x2fc12fc1;
  constexpr auto kLocal = std::to_array<uint32_t>(
      {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC, kZfs});
  struct statfs system{};
  return ::fstatfs(directory, &system) == 0 &&
         std::ranges::count(kLocal, static_cast<uint32_t>(system.f_type)) > 0;
}

}  // namespace workspace
