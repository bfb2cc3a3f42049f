#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/unique_fd.h"

namespace cell {

/// Whether `path` is `directory` or lies below it. Compares whole components.
bool is_within(std::string_view path, std::string_view directory);
std::string parent_of(std::string_view path);
std::string child_of(std::string_view directory, std::string_view name);
/// A relative path starts at `base`, or else at the working directory.
std::string absolute_path(const std::string& path, const std::string& base = {});
/// The paths that exist, for one in which "*" ends a component and stands for any rest of a name.
std::vector<std::string> matching_paths(const std::string& pattern);

/// The way that the kernel would take along a path, step by step.
struct Route {
  struct Link {
    std::string path;
    std::string target;
  };
  /// Free of links. With an error, the first entry that is missing or cannot be passed.
  std::string end;
  int error = 0;
  mode_t mode = 0;
  /// The components after `end` that an error left unvisited.
  std::vector<std::string> rest;
  /// Every directory and link on the way. Replacing any of them changes what the path means.
  std::vector<std::string> passed;
  std::vector<Link> links;
};

/// Only looks. A relative `path` starts at `base`, which must be free of links.
Route trace_path(std::string_view path, const std::string& base = "/");

/// Makes each missing directory on the way, closed to others. Throws unless it ends in a directory.
Route make_directories(const std::string& path);

/// Opens without following a link in any component; empty, with errno set, on failure.
/// With O_PATH | O_NOFOLLOW the last component may be a link, and the link itself is opened.
common::UniqueFd try_open_exactly(int directory, const std::string& path, int flags = O_PATH);
common::UniqueFd open_exactly(int directory, const std::string& path, int flags = O_PATH);

struct stat status_of(int fd);

struct DirectoryEntry {
  std::string name;
  /// DT_DIR, DT_LNK and so on; never DT_UNKNOWN for an entry that exists.
  unsigned char type;
};

/// Nothing, with errno set, unless the directory can be both read and searched.
std::optional<std::vector<DirectoryEntry>> list_directory(int directory);

}  // namespace cell
