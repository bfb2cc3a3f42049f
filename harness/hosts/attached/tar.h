#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

// Trees travel to and from other machines as tar archives.
namespace sandproof {

/// The directories and regular files below each of `parts`, which are relative to `top`, with their
/// modes and times, owned by whoever unpacks them. Names begin with `prefix`, if there is one.
std::string pack_tree(const std::filesystem::path& top, const std::vector<std::string>& parts,
                      const std::filesystem::path& prefix = {});

struct PackedEntry {
  bool is_file = false;
  /// Without setuid and the like.
  std::filesystem::perms permissions{};
  /// Its first MiB.
  std::string content;
};

/// By normalised name. The archive comes from a sandbox, so it is only read, never unpacked. Throws
/// Error if it is damaged, or has more than 20,000 entries or 64 MiB of content.
std::map<std::filesystem::path, PackedEntry> read_packed(std::string_view archive);

}  // namespace sandproof
