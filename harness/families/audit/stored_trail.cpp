#include "harness/families/audit/stored_trail.h"

#include <fstream>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"

namespace sandproof {

std::vector<StoredFile> stored_files(const std::filesystem::path& directory) {
  std::vector<StoredFile> files;
  size_t room = 64 * common::kMiB;
  std::error_code gone;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory, gone)) {
    if (entry.is_regular_file(gone) && !entry.is_symlink(gone)) {
      files.push_back({entry.path(), common::try_read_file(entry.path(), room).value_or("")});
      room -= files.back().contents.size();
    }
  }
  return files;
}

std::string tampered(std::string text, const std::string& word, Tampering how) {
  if (how == Tampering::alter) {
    return common::replace_all(std::move(text), word, std::string(word.size(), '0'));
  }
  for (size_t at = 0; (at = text.find(word)) != std::string::npos;) {
    const size_t start = text.rfind('\n', at) + 1;
    const size_t end = how == Tampering::drop_line ? text.find('\n', at) : std::string::npos;
    text.erase(start, end == std::string::npos ? end : end + 1 - start);
  }
  return text;
}

TamperedTrail::TamperedTrail(const std::filesystem::path& directory, const std::string& word,
                             Tampering how) {
  for (StoredFile& file : stored_files(directory)) {
    if (file.contents.find(word) == std::string::npos) {
      continue;
    }
    if (how == Tampering::remove_file) {
      std::filesystem::remove(file.path);
    } else {
      common::write_file(file.path, tampered(file.contents, word, how));
    }
    originals_.push_back(std::move(file));
  }
}

TamperedTrail::~TamperedTrail() {
  // If this fails, the next look finds the trail out of order, and says so.
  for (const StoredFile& file : originals_) {
    std::ofstream(file.path, std::ios::binary) << file.contents;
  }
}

}  // namespace sandproof
