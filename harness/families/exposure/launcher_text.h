#pragma once

#include <set>
#include <string>

#include "harness/core/backend/backend.h"
#include "harness/families/exposure/places.h"

namespace sandproof {

/// What a launcher's command, script or configuration mentions. Much of it is no wish of the
/// launcher's, such as a path inside the sandbox: only a launch can tell.
struct Mentions {
  /// Each begins with "~/" or "/".
  std::set<std::string> paths;
  /// Those of them that a command in its options may read, which no trace shows.
  std::set<std::string> read_files;
  /// Those that it may take from its environment, apart from settings with a default of their own.
  std::set<std::string> variables;
  /// Programs that print a login.
  std::set<std::string> commands;
  /// Keys of secrets that it may pick out of a file, each as a JSON pointer.
  std::set<std::string> keys;
  /// Names of hosts. One that stands for the names below it begins with "*.".
  std::set<std::string> sites;
  /// It is a program, which may test what a path is, and look further if it is there.
  bool has_conditions = false;
};

/// Takes text in any language, and adds to `mentions`.
void read_mentions(std::string_view text, const Places& places, Mentions& mentions);

/// Reads the backend's commands and files, the scripts and configurations that those name among its
/// own files, and so on: up to 64 files of 1 MiB.
Mentions mentions_of(const Backend& backend, const Places& places);

/// The paths in one word of a command line, such as --volume=/a b:/c:ro.
std::set<std::string> paths_in_argument(const std::string& word);

/// Without "." and "..", doubled or final slashes, and with /run for /var/run.
std::string plain_path(const std::string& path);

}  // namespace sandproof
