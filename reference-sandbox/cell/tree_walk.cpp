#include "reference-sandbox/cell/tree_walk.h"

#include <algorithm>
#include <cerrno>
#include <climits>

#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr int kDeepestWalk = 256;

/// False once the visitor has said to stop.
bool walk_directory(int directory, const std::string& path, int depth, const TreeVisitor& visitor) {
  errno = 0;
  auto entries = depth < kDeepestWalk ? list_directory(directory) : std::nullopt;
  if (!entries) {
    if (errno != ENOENT) {
      visitor.cannot_enter(path);
    }
    return true;
  }
  std::ranges::sort(*entries, {}, &DirectoryEntry::name);
  for (const auto& entry : *entries) {
    struct stat status{};
    if (::fstatat(directory, entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno != ENOENT) {
        visitor.cannot_enter(path);
      }
      continue;
    }
    const auto below = path.empty() ? entry.name : child_of(path, entry.name);
    const WalkStep step = visitor.visit({directory, entry.name, below, status});
    if (step == WalkStep::Stop) {
      return false;
    }
    if (step == WalkStep::Continue && S_ISDIR(status.st_mode)) {
      const auto inner = try_open_exactly(directory, entry.name, O_PATH | O_DIRECTORY);
      if (!inner && errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        visitor.cannot_enter(below);
      } else if (inner && !walk_directory(inner.get(), below, depth + 1, visitor)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

common::UniqueFd TreeEntry::open() const {
  auto file = try_open_exactly(parent, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return file && S_ISREG(status_of(file.get()).st_mode) ? std::move(file) : common::UniqueFd();
}

std::string TreeEntry::link_target() const {
  std::array<char, PATH_MAX> target;
  const ssize_t size = ::readlinkat(parent, name.c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

void walk_tree(int top, const TreeVisitor& visitor) { walk_directory(top, "", 0, visitor); }

}  // namespace cell
