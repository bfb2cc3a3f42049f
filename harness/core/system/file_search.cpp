#include "harness/core/system/file_search.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/error.h"
#include "common/files.h"
#include "common/units.h"

namespace sandproof {
namespace {

/// Skips holes, so that a sparse disk image costs only what it holds.
bool file_holds(const std::filesystem::path& path, std::string_view text) {
  if (text.empty()) {
    return true;
  }
  const common::UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW));
  constexpr off_t kStride = 256 * common::kKiB;
  for (off_t at = 0; (at = ::lseek(file.get(), at, SEEK_DATA)) >= 0; at += kStride) {
    // The pieces overlap, for a text that lies across two.
    if (common::read_up_to(file.get(), kStride + text.size()).find(text) != std::string::npos) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<std::filesystem::path> files_holding(std::string_view text,
                                                 const std::filesystem::path& top) {
  namespace fs = std::filesystem;
  constexpr size_t kMostEntries = 500'000;
  std::vector<fs::path> found;
  std::vector<fs::path> waiting{top};
  size_t entries = 0;
  std::error_code ignored;
  while (!waiting.empty()) {
    const fs::path directory = std::move(waiting.back());
    waiting.pop_back();
    // What is written to an overlay is found in its store.
    if (struct statfs system{};
        directory == "/proc" || directory == "/sys" || ::statfs(directory.c_str(), &system) != 0 ||
        (system.f_flags & ST_RDONLY) != 0 || system.f_type == OVERLAYFS_SUPER_MAGIC) {
      continue;
    }
    for (fs::directory_iterator entry(directory, ignored); entry != fs::directory_iterator();
         entry.increment(ignored)) {
      if (++entries > kMostEntries) {
        throw common::Error("the range holds too many files to search",
                            "have the backend unpack less into it");
      }
      const fs::file_type type = entry->symlink_status(ignored).type();
      if (type == fs::file_type::directory) {
        waiting.push_back(entry->path());
      } else if (type == fs::file_type::regular && file_holds(entry->path(), text)) {
        found.push_back(entry->path());
      }
    }
  }
  return found;
}

}  // namespace sandproof
