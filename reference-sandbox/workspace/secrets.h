#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "reference-sandbox/cell/policy.h"
#include "reference-sandbox/workspace/arrivals.h"
#include "reference-sandbox/workspace/listing.h"
#include "reference-sandbox/workspace/repository.h"

namespace workspace {

/// What a look through the host's tree has found. Paths are absolute.
struct Survey {
  /// To be kept from the cell.
  std::set<std::string> withheld;
  /// Directories in which Guards::learn() has something to find.
  std::set<std::string> leads;
  /// It has another file system in it, or writable files of another owner or group.
  bool is_uneven = false;
};

/// Decides which of the host's files a cell does not see: those that the policy hides, untracked
/// secrets, and whatever is untracked beside a workspace that is only a part of its repository.
class Secrets {
 public:
  /// `scope` is the workspace, at or below `top`. What is found is remembered in `store`.
  Secrets(std::string top, std::string scope, const cell::WorkspacePolicy& policy,
          const std::string& store);

  /// Of the whole tree as it is now. Only directories that have changed are read again.
  Survey survey();
  /// Has later surveys watch the directories that they pass.
  void await_arrivals() { arrivals_.emplace(); }
  /// Readable when survey_arrivals() has something to look at; may be negative.
  [[nodiscard]] int arrivals_fd() const { return arrivals_ ? arrivals_->fd() : -1; }
  /// Of what has since come into those directories.
  Survey survey_arrivals();

  [[nodiscard]] bool withholds(const std::string& path, const Place& host, const Entry& entry);
  /// By the policy, whatever is there.
  [[nodiscard]] bool is_hidden(const std::string& path) const;
  [[nodiscard]] bool hides_below(const std::string& path) const;
  /// In the repository, but neither in the workspace nor on the way to it.
  [[nodiscard]] bool is_outside(const std::string& path) const;
  /// Missing names at the workspace's top that are to be hidden in advance.
  std::vector<std::string> expected();

 private:
  struct Tracked {
    Stamp index;
    GitIndex files;
  };

  struct Search {
    Survey found;
    /// Directories' times tell whether they have changed.
    bool trusts_times = false;
    Time began = file_time();
    size_t entries_read = 0;
  };

  void recall();
  void search(int parent, const std::string& path, Listing& listing, Search& state);
  void list(int directory, const std::string& path, Listing& listing, Search& state);
  [[nodiscard]] bool is_suspect(const std::string& path, bool is_directory) const;
  bool is_tracked(const std::string& path, const Entry& entry);
  [[nodiscard]] bool is_shown(const std::string& path) const;
  void remember(const Search& state);

  std::string top_;
  std::string scope_;
  std::vector<std::string> shown_;
  std::vector<std::string> hidden_;
  std::string memory_file_;
  std::set<std::string> remembered_;
  Listing listing_{.name = "."};
  std::optional<Arrivals> arrivals_;
  /// Withheld before. A cell can list such a path in the index, so that alone does not show it.
  std::set<std::string> known_;
  std::map<std::string, Tracked> tracked_;
  /// By directory, since the last search.
  std::map<std::string, std::optional<Repository>> repositories_;
};

/// Removes what is remembered of workspaces that are gone.
void forget_missing_workspaces(const std::string& store);

}  // namespace workspace
