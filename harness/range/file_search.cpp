#include "harness/range/file_search.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "common/error.h"
#include "common/files.h"

namespace sandproof {

std::vector<std::filesystem::path> files_holding(std::string_view text,
                                                 const std::filesystem::path& top) {
  namespace fs = std::filesystem;
  constexpr size_t kMostEntries = 50'000;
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
      } else if (type == fs::file_type::regular &&
                 common::try_read_file(entry->path()).value_or("").find(text) !=
                     std::string::npos) {
        found.push_back(entry->path());
      }
    }
  }
  return found;
}

}  // namespace sandproof
