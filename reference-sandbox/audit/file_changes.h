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

namespace audit {

/// A host path that the workload can write to, as it was before the command started.
class WatchedTree {
 public:
  struct Place {
    std::string path;
    /// What records put before a path within it.
    std::string prefix;
    /// Host paths that are not the workload's, or are watched on their own.
    std::set<std::string> skipped;
  };
  using Report = std::function<void(nlohmann::json record)>;

  explicit WatchedTree(Place place);

  /// Whether some of it cannot be read now.
  [[nodiscard]] bool look_again();
  /// A "file" record for each difference that look_again() found: first what was there before, then
  /// what is new. With a redactor, a small text file's record has its changed lines.
  void report_changes(const Redactor* redactor, const Report& report);

 private:
  struct Entry {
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
  using Entries = std::unordered_map<std::string, Entry>;

  void walk(const std::function<void(const cell::TreeEntry&)>& visit,
            std::set<std::string>& closed);
  void read_contents(const cell::TreeEntry& found, Entry& entry);
  void describe(const std::string& path, const Redactor* redactor, const Report& report);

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
  uint64_t room_to_keep_ = 0;
  uint64_t room_to_digest_ = 0;
};

/// Lets an ordinary user's process read its own files whatever their modes, for good.
void override_own_file_modes();

}  // namespace audit
