#include "reference-sandbox/adapter/snapshot.h"

#include <cerrno>
#include <ranges>

#include "common/files.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"
#include "reference-sandbox/cell/tree_walk.h"

namespace adapter {

Snapshot::Snapshot(int directory, size_t room) {
  const auto unreadable = [](const std::string& path) {
    throw common::Error("cannot read \"" + path + "\" in the workspace");
  };
  const auto keep = [&](const cell::TreeEntry& found) {
    const mode_t mode = found.status.st_mode;
    if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)) {
      return cell::WalkStep::SkipContents;
    }
    size_ += sizeof(Entry) + found.path.size() + found.status.st_size;
    if (size_ > room) {
      throw common::Error("the workspace does not fit in the " + common::format_bytes(room) +
                          " that are left for snapshots");
    }
    Entry& entry = entries_.emplace_back(Entry{found.path, mode, found.status.st_mtim});
    if (S_ISLNK(mode)) {
      entry.contents = found.link_target();
    } else if (const auto file = S_ISREG(mode) ? found.open() : common::UniqueFd()) {
      entry.contents = common::read_up_to(file.get(), found.status.st_size);
    } else if (S_ISREG(mode)) {
      unreadable(found.path);
    }
    return cell::WalkStep::Continue;
  };
  cell::walk_tree(directory, {keep, unreadable});
}

void Snapshot::Entry::restore(int top, const struct stat& owner) const {
  const size_t slash = path.rfind('/');
  const auto parent =
      cell::open_exactly(top, slash == std::string::npos ? "." : path.substr(0, slash));
  const char* name = path.c_str() + (slash + 1);
  const auto doing = "restore " + path;
  ::unlinkat(parent.get(), name, 0);
  if (S_ISDIR(mode)) {
    if (::mkdirat(parent.get(), name, S_IRWXU) != 0 && errno != EEXIST) {
      common::throw_errno(doing);
    }
  } else if (S_ISLNK(mode)) {
    common::check(::symlinkat(contents.c_str(), parent.get(), name), doing);
  } else {
    const auto file = common::own(
        ::openat(parent.get(), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR), doing);
    common::write_all(file.get(), contents);
    common::check(::fchmod(file.get(), mode & ACCESSPERMS), doing);
    ::futimens(file.get(), std::array{modified, modified}.data());
  }
  if (::geteuid() == 0) {
    common::check(::fchownat(parent.get(), name, owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW),
                  doing);
  }
}

void Snapshot::restore(int directory) const {
  const auto owner = cell::status_of(directory);
  for (const Entry& entry : entries_) {
    entry.restore(directory, owner);
  }
  // Last, since a directory's mode may forbid filling it.
  for (const Entry& entry : std::views::reverse(entries_)) {
    if (S_ISDIR(entry.mode)) {
      const auto made = cell::open_exactly(directory, entry.path, O_RDONLY | O_DIRECTORY);
      common::check(::fchmod(made.get(), entry.mode & ACCESSPERMS), "restore " + entry.path);
    }
  }
}

}  // namespace adapter
