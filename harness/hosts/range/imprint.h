#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/core/system/event_loop.h"

namespace sandproof {

/// A range's files, mounts, links and processes as they are now, so that a trial can be undone.
/// It must be taken inside the range.
class Imprint {
 public:
  /// What is at or below one of `left_alone` is the daemons' business.
  explicit Imprint(std::vector<std::filesystem::path> left_alone);

  /// Removes the files and mounts that were added, mends changed files, and waits for new links
  /// and processes to go. False unless the range is then as it was.
  [[nodiscard]] bool restore(Clock::time_point deadline) const noexcept;

 private:
  struct Entry {
    mode_t mode = 0;
    /// Of a regular file.
    std::string text;

    bool operator==(const Entry&) const = default;
  };
  using Entries = std::map<std::filesystem::path, Entry>;

  [[nodiscard]] bool is_left_alone(const std::filesystem::path& path) const;
  /// By id, in the order of mounting.
  [[nodiscard]] std::vector<std::pair<std::string, std::filesystem::path>> mounts() const;
  /// Does not look into a directory that `known` lacks.
  void list(const std::filesystem::path& directory, const Entries* known, Entries& found) const;
  [[nodiscard]] bool restore_files() const;

  std::vector<std::filesystem::path> left_alone_;
  std::vector<std::pair<std::string, std::filesystem::path>> mounts_;
  Entries files_;
  std::set<std::string> residents_;
};

}  // namespace sandproof
