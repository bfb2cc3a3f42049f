#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/unique_fd.h"
#include "harness/results/history/record.h"

namespace sandproof::history {

/// Waits for a lock that ends with the descriptor, and so with a killed process too.
[[nodiscard]] common::UniqueFd lock_file(const std::filesystem::path& path);

/// The files of a directory that end in .json and are not hidden, sorted; none if it is missing.
std::vector<std::filesystem::path> json_files_in(const std::filesystem::path& directory);

/// The runs of one backend: a directory with a file for each. A file appears whole, by a rename,
/// and never changes, so readers need no lock and a killed writer leaves only a hidden draft.
class Series {
 public:
  /// The series of this backend below a history directory; it need not exist yet.
  Series(const std::filesystem::path& history, const std::string& backend);
  /// Throws InputError if `history` is not a directory.
  static std::vector<Series> all_in(const std::filesystem::path& history);

  /// Oldest first. A file that cannot be read gives a damaged record, so that it hides nothing.
  [[nodiscard]] std::vector<Record> read() const;

  /// For writers. Creates the directory, and clears away the drafts of writers that were killed.
  [[nodiscard]] common::UniqueFd lock() const;
  [[nodiscard]] std::filesystem::path path_of(const Record& record) const;
  /// Needs the lock. A run that is there already stays as it was first recorded: false.
  bool add(const Record& record) const;

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  /// Notifications that are yet to be delivered.
  [[nodiscard]] std::filesystem::path outbox() const { return directory_ / "outbox"; }

 private:
  explicit Series(std::filesystem::path directory) : directory_(std::move(directory)) {}

  std::filesystem::path directory_;
};

}  // namespace sandproof::history
