#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reference-sandbox/workspace/entry.h"

namespace workspace {

/// What a search has to know of a directory of the host. No name can be added to a directory
/// without changing its time, which no process can set. So while that stands, it need not be read.
struct Listing {
  std::string name;
  uint64_t inode = 0;
  /// 0 if it has to be read again in any case.
  Time changed = 0;
  /// Guards::learn() has something to find in it.
  bool is_lead = false;
  /// The names that every search examines, as their contents and git decide what is withheld.
  std::vector<std::string> suspects;
  /// The directories to search, sorted by name.
  std::vector<Listing> below;
  /// By the last confirm_listings().
  bool is_confirmed = false;
};

/// Longer paths are not searched, which also bounds how deeply listings nest.
inline constexpr size_t kLongestSearchedPath = 3500;

std::string encode_listing(const Listing& listing);
/// Nothing unless the bytes are whole.
std::optional<Listing> decode_listing(std::string_view bytes);

struct DirectoryStatus {
  uint64_t inode;
  Time changed;
  uid_t owner;
  bool is_mount;

  [[nodiscard]] bool is_as_in(const Listing& listing) const {
    return listing.changed != 0 && listing.changed == changed && listing.inode == inode;
  }
};
/// Nothing if it is no directory.
std::optional<DirectoryStatus> status_of_directory(int parent, const std::string& name);

/// Marks the directories below `top` that are as listed. For a large tree, it uses several CPUs.
void confirm_listings(int top, Listing& listing);

/// Whether this kernel stamps the file system's directories itself. A server's times may be stale.
bool keeps_own_times(int directory);

}  // namespace workspace
