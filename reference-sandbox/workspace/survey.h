#pragma once

#include <optional>
#include <set>
#include <string>

#include "reference-sandbox/workspace/arrivals.h"
#include "reference-sandbox/workspace/listing.h"
#include "reference-sandbox/workspace/memory.h"
#include "reference-sandbox/workspace/secrets.h"

namespace workspace {

/// What a look through the host's tree has found. Paths are absolute.
struct Findings {
  /// To be kept from the cell.
  std::set<std::string> withheld;
  /// Missing, but the likely place of a secret.
  std::set<std::string> expected;
  /// Files that a credential could be written into.
  std::set<std::string> vetted;
  /// Directories in which Guards::learn() has something to find.
  std::set<std::string> leads;
  /// A directory on which another file system is mounted, if there is one.
  std::string mount;
};

/// For a directory: not git's, and not one of packages.
bool is_searched(const std::string& name);

/// Looks through a workspace for what has to be kept from the cell.
class Survey {
 public:
  /// `scope` is the workspace, at or below `top`.
  Survey(std::string top, std::string scope, const std::string& store);

  /// Of the whole tree as it is now. Only directories that have changed are read again.
  Findings take(Secrets& secrets);
  /// Has later surveys watch the directories that they pass.
  void await_arrivals() { arrivals_.emplace(); }
  /// Readable when take_arrivals() has something to look at; may be negative.
  [[nodiscard]] int arrivals_fd() const { return arrivals_ ? arrivals_->fd() : -1; }
  /// Of what has since come into those directories.
  Findings take_arrivals(Secrets& secrets);

 private:
  struct Search {
    Secrets& secrets;
    /// Directories' times tell whether they have changed.
    bool trusts_times = false;
    bool trusts_confirmations = false;
    Time began = file_time();
    size_t entries_read = 0;
    Findings found;
  };

  static void list(int directory, const std::string& path, Listing& listing, Search& state);
  static void examine(const std::string& path, const Place& place, Search& state);
  void search(int parent, const std::string& path, Listing& listing, Search& state);

  std::string top_;
  std::string scope_;
  Memory memory_;
  std::optional<Listing> listing_;
  std::optional<Arrivals> arrivals_;
};

/// The files that have the settings of this git directory, its work trees and its submodules.
std::set<std::string> settings_files_in(const std::string& git_directory);

}  // namespace workspace
