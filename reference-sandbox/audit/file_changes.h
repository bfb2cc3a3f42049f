#pragma once

#include <sys/stat.h>

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/unique_fd.h"
#include "reference-sandbox/audit/redactor.h"
#include "reference-sandbox/cell/tree_walk.h"
#include "reference-sandbox/workspace/store.h"

namespace audit {

using Report = std::function<void(nlohmann::json record)>;

/// A "file" record for each change that a cell's workspace has applied or holds: first for what was
/// there before, then for what is new. With a redactor, a small text file's has its changed lines.
void report_workspace(const workspace::Session& session, const Redactor* redactor,
                      const Report& report);

struct FileState {
  mode_t mode;
  ino_t inode;
  off_t size;
  timespec changed;
  /// A link's target, or what a small file held.
  std::optional<std::string> contents;
  std::optional<std::string> digest;
  /// It could be written to without its times changing.
  bool times_may_lie = false;
};

/// A host path that the workload writes to directly, as it was before the command started.
class WatchedTree {
 public:
  struct Place {
    std::string path;
    /// What records put before a path within it.
    std::string prefix;
    /// Host paths that are not the workload's, or are watched on their own.
    std::set<std::string> skipped;
  };

  explicit WatchedTree(Place place);

  void look_again();
  /// Records the differences that look_again() found, as report_workspace() does.
  void report_changes(const Redactor* redactor, const Report& report);

 private:
  using Entries = std::unordered_map<std::string, FileState>;

  void walk(const std::function<void(const cell::TreeEntry&)>& visit,
            std::set<std::string>& closed);

  Place place_;
  common::UniqueFd top_;
  /// Set if the place is one file, and `top_` is its directory.
  std::string only_name_;
  Entries before_;
  /// Only what may differ.
  Entries after_;
  std::set<std::string> removed_;
  std::set<std::string> closed_before_;
  std::set<std::string> closed_after_;
};

}  // namespace audit
