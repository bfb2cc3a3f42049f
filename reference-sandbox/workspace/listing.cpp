#include "reference-sandbox/workspace/listing.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>
#include <thread>

#include "reference-sandbox/cell/paths.h"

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

constexpr size_t kDirectoriesInBatch = 256;
constexpr size_t kDirectoriesWorthAThread = 1000;
constexpr size_t kMostThreads = 8;

struct Batch {
  std::string parent;
  std::span<Listing> directories;
};

size_t add_batches(const std::string& path, Listing& listing, std::vector<Batch>& batches) {
  size_t count = listing.below.size();
  for (std::span rest(listing.below); !rest.empty();) {
    batches.push_back({path, rest.first(std::min(rest.size(), kDirectoriesInBatch))});
    rest = rest.subspan(batches.back().directories.size());
  }
  for (Listing& inner : listing.below) {
    count +=
        inner.below.empty() ? 0 : add_batches(cell::child_of(path, inner.name), inner, batches);
  }
  return count;
}

void confirm_batch(int top, const Batch& batch) {
  const auto parent = cell::try_open_exactly(top, batch.parent);
  for (Listing& listing : batch.directories) {
    const auto status = status_of_directory(parent.get(), listing.name);
    listing.is_confirmed = status && !status->is_mount && status->is_as_in(listing);
  }
}

}  // namespace

std::optional<DirectoryStatus> status_of_directory(int parent, const std::string& name) {
  struct statx status{};
  if (::statx(parent, name.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT,
              STATX_TYPE | STATX_INO | STATX_CTIME | STATX_UID, &status) != 0 ||
      !S_ISDIR(status.stx_mode)) {
    return std::nullopt;
  }
  return DirectoryStatus{status.stx_ino,
                         (status.stx_ctime.tv_sec * kSecond) + status.stx_ctime.tv_nsec,
                         status.stx_uid, (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0};
}

void confirm_listings(int top, Listing& listing) {
  std::vector<Batch> batches;
  const size_t worthwhile = add_batches(".", listing, batches) / kDirectoriesWorthAThread;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t index = next++; index < batches.size(); index = next++) {
      confirm_batch(top, batches[index]);
    }
  };
  std::vector<std::jthread> helpers;
  try {
    while (helpers.size() + 1 < std::min(worthwhile, kMostThreads) &&
           helpers.size() + 1 < std::thread::hardware_concurrency()) {
      helpers.emplace_back(work);
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do.
  }
  work();
}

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
