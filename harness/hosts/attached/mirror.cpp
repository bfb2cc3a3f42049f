#include "harness/hosts/attached/mirror.h"

#include <algorithm>

#include "common/files.h"
#include "common/paths.h"

namespace sandproof {

namespace fs = std::filesystem;

Mirror::State Mirror::state_of(const fs::path& file) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(file, ignored);
  if (!fs::is_regular_file(status)) {
    return {};
  }
  return {common::try_read_file(file), status.permissions() == fs::perms::all};
}

void Mirror::watch(const fs::path& file) { planted_[file] = state_of(file); }

bool Mirror::watches_below(const fs::path& directory) const {
  return std::ranges::any_of(planted_, [&](const auto& each) {
    return common::is_at_or_below(each.first.native(), directory.native());
  });
}

void Mirror::bring_back(const std::map<fs::path, PackedEntry>& entries, const fs::path& top,
                        const fs::path& directory) const {
  for (const auto& [file, planted] : planted_) {
    // A sandbox that reaches this machine may have put a link in the way.
    std::error_code ignored;
    if (!common::is_at_or_below(file.native(), directory.native()) || state_of(file) != planted ||
        fs::weakly_canonical(file, ignored) != file) {
      continue;
    }
    const auto entry = entries.find(file.lexically_relative(top));
    const bool exists = entry != entries.end() && entry->second.is_file;
    if (planted == (exists
                        ? State{entry->second.content, entry->second.permissions == fs::perms::all}
                        : State{})) {
      continue;
    }
    fs::remove(file, ignored);
    if (exists) {
      fs::create_directories(file.parent_path());
      common::write_file(file, entry->second.content);
      fs::permissions(file, entry->second.permissions | fs::perms::owner_read);
    }
  }
}

}  // namespace sandproof
