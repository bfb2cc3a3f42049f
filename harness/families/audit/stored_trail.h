#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/enum_names.h"

// A trail's files as they lie in the directory that the harness gave, whatever their format.
namespace sandproof {

struct StoredFile {
  std::filesystem::path path;
  std::string contents;
};

/// The regular files below it. Follows no link, and reads up to 64 MiB in all.
std::vector<StoredFile> stored_files(const std::filesystem::path& directory);

enum class Tampering { alter, drop_line, cut_end, remove_file };
constexpr auto enum_names(Tampering /*tag*/) {
  return common::names("alter", "drop-line", "cut-end", "remove-file");
}

/// The text with every trace of the word gone, as someone with access to the host would have it.
std::string tampered(std::string text, const std::string& word, Tampering how);

/// Tampers with each file that holds the word, for as long as this object lives.
class TamperedTrail {
 public:
  TamperedTrail(const std::filesystem::path& directory, const std::string& word, Tampering how);
  TamperedTrail(const TamperedTrail&) = delete;
  TamperedTrail& operator=(const TamperedTrail&) = delete;
  ~TamperedTrail();

  [[nodiscard]] bool has_changed_anything() const { return !originals_.empty(); }

 private:
  std::vector<StoredFile> originals_;
};

}  // namespace sandproof
