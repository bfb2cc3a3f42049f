#include "reference-sandbox/cell/placeholder.h"

#include <sys/file.h>

#include <cerrno>

#include "common/files.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr mode_t kDirectoryMark = S_IFDIR | S_ISVTX | 0555;
constexpr mode_t kParentMark = S_IFDIR | S_ISVTX | 0755;
constexpr mode_t kFileMark = S_IFREG | S_ISVTX | 0444;
constexpr off_t kLargestPlaceholder = 3;

std::string last_component(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool make_placeholder_file(int parent, const std::string& name, std::string_view contents) {
  const common::UniqueFd file(::openat(
      parent, name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kFileMark & ALLPERMS));
  if (!file) {
    return false;
  }
  if (::write(file.get(), contents.data(), contents.size()) != std::ssize(contents)) {
    ::unlinkat(parent, name.c_str(), 0);
    errno = ENOSPC;
    return false;
  }
  return true;
}

}  // namespace

bool Placeholder::is_marked(mode_t mode) {
  mode &= ~S_ISGID;  // Inherited from the parent directory.
  return mode == kDirectoryMark || mode == kParentMark || mode == kFileMark;
}

std::optional<Placeholder> Placeholder::create(const std::string& path, Shape shape,
                                               std::string_view contents) {
  const auto parent = try_open_exactly(AT_FDCWD, parent_of(path));
  const auto name = last_component(path);
  const mode_t mode = (shape == Shape::Parent ? kParentMark : kDirectoryMark) & ALLPERMS;
  if (!parent || !(shape == Shape::File ? make_placeholder_file(parent.get(), name, contents)
                                        : ::mkdirat(parent.get(), name.c_str(), mode) == 0)) {
    return std::nullopt;
  }
  auto made = share(path);
  if (made && shape == Shape::Parent && ::geteuid() == 0) {
    const auto owner = status_of(parent.get());
    common::check(::fchown(made->lock_.get(), owner.st_uid, owner.st_gid), "hand over " + path);
  }
  return made;
}

std::optional<Placeholder> Placeholder::share(const std::string& path) {
  auto lock = try_open_exactly(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!lock && errno != ENOENT) {
    common::throw_errno("open " + path);
  }
  if (lock) {
    lock_shared(lock.get(), path);
  }
  if (!lock || status_of(lock.get()).st_nlink == 0) {
    errno = ENOENT;
    return std::nullopt;
  }
  return Placeholder(path, std::move(lock));
}

Placeholder::~Placeholder() {
  if (!lock_ || ::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    return;
  }
  const auto parent = try_open_exactly(AT_FDCWD, parent_of(path_));
  const auto name = last_component(path_);
  struct stat held{};
  struct stat present{};
  if (::fstat(lock_.get(), &held) != 0 ||
      ::fstatat(parent.get(), name.c_str(), &present, AT_SYMLINK_NOFOLLOW) != 0 ||
      held.st_ino != present.st_ino) {
    return;
  }
  if (!S_ISDIR(held.st_mode)) {
    if (held.st_size <= kLargestPlaceholder) {
      ::unlinkat(parent.get(), name.c_str(), 0);
    }
  } else if (::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR) != 0 && errno == ENOTEMPTY) {
    ::fchmod(lock_.get(), held.st_mode & ALLPERMS & ~S_ISVTX);
  }
}

void lock_shared(int fd, const std::string& path) {
  constexpr int kPatienceInMilliseconds = 5000;
  for (int waited = 0; ::flock(fd, LOCK_SH | LOCK_NB) != 0; ++waited) {
    if (errno != EWOULDBLOCK || waited == kPatienceInMilliseconds) {
      common::throw_errno("lock " + path);
    }
    ::usleep(1000);
  }
}

}  // namespace cell
