#include "reference-sandbox/workspace/entry.h"

#include <sched.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <ctime>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "reference-sandbox/cell/paths.h"

namespace workspace {
namespace {

constexpr size_t kComparedAtOnce = size_t{128} * 1024;
constexpr int kDeepestRemoval = 64;

Time read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return (time.tv_sec * kSecond) + time.tv_nsec;
}

Time to_time(const statx_timestamp& time) {
  constexpr int64_t kLatestSecond = (INT64_MAX / kSecond) - 1;
  return (std::clamp<int64_t>(time.tv_sec, 0, kLatestSecond) * kSecond) + time.tv_nsec;
}

std::array<timespec, 2> times_of(const Entry& entry) {
  return {timespec{0, UTIME_NOW}, timespec{entry.modified / kSecond, entry.modified % kSecond}};
}

Entry examine(int directory, const char* name, int flags) {
  struct statx status{};
  if (::statx(directory, name, flags | AT_NO_AUTOMOUNT, STATX_BASIC_STATS | STATX_BTIME, &status) !=
      0) {
    if (errno != ENOENT) {
      common::throw_errno("examine it");
    }
    return {};
  }
  Entry entry;
  const mode_t mode = status.stx_mode;
  if (S_ISDIR(mode)) {
    entry.mode = mode & (S_IFMT | kCarriedMode);
  } else if (S_ISREG(mode) || S_ISLNK(mode) || S_ISFIFO(mode)) {
    entry = {{mode, status.stx_ino, status.stx_size, to_time(status.stx_mtime)}};
  }
  entry.changed = to_time(status.stx_ctime);
  entry.was_moved = entry.changed != to_time(status.stx_mtime);
  entry.born = (status.stx_mask & STATX_BTIME) != 0 ? to_time(status.stx_btime) : 0;
  entry.owner = {status.stx_uid, status.stx_gid};
  entry.links = status.stx_nlink;
  entry.is_whiteout = S_ISCHR(mode) && status.stx_rdev_major == 0 && status.stx_rdev_minor == 0;
  return entry;
}

common::UniqueFd open_source(const Place& place) {
  auto file = place.open_file();
  if (!file) {
    common::throw_errno("read it");
  }
  return file;
}

/// Holes stay holes, so a small file cannot become a large one on the way.
void copy_bytes(int from, int to) {
  const Stamp before = entry_of(from).stamp();
  const auto size = static_cast<off_t>(before.size);
  for (off_t at = 0; at < size && (at = ::lseek(from, at, SEEK_DATA)) >= 0;) {
    const off_t end = std::min(size, ::lseek(from, at, SEEK_HOLE));
    ::lseek(to, at, SEEK_SET);
    while (at < end) {
      ssize_t count = ::copy_file_range(from, &at, to, nullptr, end - at, 0);
      if (count < 0) {  // It does not cross file systems.
        count = common::check(::sendfile(to, from, &at, end - at), "copy it");
      }
      at = count == 0 ? size : at;
    }
    at = end < 0 ? size : at;
  }
  // A file that was cut short meanwhile has no hole at its end.
  if (::lseek(to, 0, SEEK_CUR) != size && entry_of(from).stamp() == before) {
    common::check(::ftruncate(to, size), "copy it");
  }
}

bool compare_files(const Place& whole, const Place& start) {
  const auto one = whole.open_file();
  const auto other = start.open_file();
  while (one && other) {
    const auto expected = common::read_up_to(other.get(), kComparedAtOnce);
    if (expected.empty()) {
      return true;
    }
    if (common::read_up_to(one.get(), expected.size()) != expected) {
      break;
    }
  }
  return false;
}

/// What lies too deep is moved to `top`, and left for another round. False if nothing was done.
bool empty_directory(int directory, int top, int depth) {
  bool progressed = false;
  for (const auto& name : names_in(directory)) {
    if (::unlinkat(directory, name.c_str(), 0) == 0 ||
        ::unlinkat(directory, name.c_str(), AT_REMOVEDIR) == 0) {
      progressed = true;
      continue;
    }
    const Place place{directory, name};
    if ((place.look().mode & (S_IFMT | S_IRWXU)) != (S_IFDIR | S_IRWXU)) {
      std::ignore = ::fchmodat(directory, name.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW);
    }
    if (depth == kDeepestRemoval) {
      progressed |= ::renameat(directory, name.c_str(), top, common::random_hex(8).c_str()) == 0;
    } else if (const auto inside = place.open_directory()) {
      progressed |= empty_directory(inside.get(), top, depth + 1);
      progressed |= ::unlinkat(directory, name.c_str(), AT_REMOVEDIR) == 0;
    }
  }
  return progressed;
}

}  // namespace

Time precise_time() { return read_clock(CLOCK_REALTIME); }
Time file_time() { return read_clock(CLOCK_REALTIME_COARSE); }

Entry Place::look() const {
  return directory < 0 ? Entry{} : examine(directory, name.c_str(), AT_SYMLINK_NOFOLLOW);
}

Entry entry_of(int fd) { return examine(fd, "", AT_EMPTY_PATH); }

common::UniqueFd Place::open_file(int flags) const {
  common::UniqueFd file(
      ::openat(directory, name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  return file && entry_of(file.get()).is_file() ? std::move(file) : common::UniqueFd();
}

common::UniqueFd Place::open_directory() const {
  return common::UniqueFd(
      ::openat(directory, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

std::string Place::read(size_t limit) const {
  if (const auto file = open_file()) {
    return common::read_up_to(file.get(), limit);
  }
  std::string target(PATH_MAX, '\0');
  target.resize(
      std::max<ssize_t>(0, ::readlinkat(directory, name.c_str(), target.data(), PATH_MAX)));
  return target;
}

std::vector<std::string> names_in(int directory) {
  std::vector<std::string> names;
  if (directory < 0) {
    return names;
  }
  auto entries = cell::list_directory(directory);
  if (!entries && errno != ENOENT) {
    common::throw_errno("list it");
  }
  for (auto& entry : std::move(entries).value_or(std::vector<cell::DirectoryEntry>{})) {
    names.push_back(std::move(entry.name));
  }
  return names;
}

OpenPlace::OpenPlace(const std::string& path)
    : parent_(cell::try_open_exactly(AT_FDCWD, cell::parent_of(path), O_PATH | O_DIRECTORY)),
      place_{parent_.get(), path.substr(path.rfind('/') + 1)} {}

bool same_contents(const Place& one, const Place& other) {
  const Entry first = one.look();
  const Entry second = other.look();
  if ((first.mode & S_IFMT) != (second.mode & S_IFMT) || first.size != second.size) {
    return false;
  }
  return first.is_file() ? compare_files(one, other)
                         : !S_ISLNK(first.mode) || one.read(0) == other.read(0);
}

bool starts_with_contents(const Place& whole, const Place& start) {
  return start.look().size > 0 && compare_files(whole, start);
}

void fill_file(int file, const Source& source) {
  if (source.text) {
    common::write_all(file, *source.text);
  } else {
    copy_bytes(open_source(source.place).get(), file);
  }
  if (!source.text || source.keeps_time) {
    ::futimens(file, times_of(source.entry).data());
  }
  ::fchmod(file, source.entry.mode & kCarriedMode);  // Some file systems have no modes.
}

Entry make_copy(const Source& source, const Place& place, std::optional<Owner> owner) {
  constexpr const char* kDoing = "write it";
  const char* name = place.name.c_str();
  const Entry& entry = source.entry;
  common::UniqueFd file;
  if (entry.is_file()) {
    file = common::own(::openat(place.directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                entry.mode & ACCESSPERMS),
                       kDoing);
    try {
      fill_file(file.get(), source);
    } catch (const common::Error&) {
      ::unlinkat(place.directory, name, 0);
      throw;
    }
  } else if (S_ISLNK(entry.mode)) {
    common::check(::symlinkat(source.place.read(0).c_str(), place.directory, name), kDoing);
  } else {
    common::check(::mkfifoat(place.directory, name, entry.mode & ACCESSPERMS), kDoing);
  }
  if (owner) {
    // An ordinary user keeps what they cannot give away.
    std::ignore = ::fchownat(place.directory, name, owner->user, owner->group, AT_SYMLINK_NOFOLLOW);
  }
  return file ? entry_of(file.get()) : place.look();
}

Entry make_copy_unseen(const Source& source, const Place& place, const Owner& owner) {
  const common::UniqueFd file(
      source.entry.is_file() ? ::openat(place.directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0)
                             : -1);
  if (!file) {
    return make_copy(source, place, owner);
  }
  fill_file(file.get(), source);
  std::ignore = ::fchown(file.get(), owner.user, owner.group);
  const auto path = "/proc/self/fd/" + std::to_string(file.get());
  common::check(
      ::linkat(AT_FDCWD, path.c_str(), place.directory, place.name.c_str(), AT_SYMLINK_FOLLOW),
      "write it");
  return entry_of(file.get());
}

bool keep_others_out(int file, int lease) {
  ::fcntl(file, F_SETSIG, SIGURG);  // Tells of somebody who waits, and is ignored by default.
  return ::fcntl(file, F_SETLEASE, lease) == 0 || errno != EAGAIN;
}

bool is_open_for_writing(const Place& place) {
  const auto file = place.open_file();
  return file && !keep_others_out(file.get(), F_RDLCK);
}

bool rename_to_new(const Place& from, const Place& to) {
  const auto move = [&](unsigned flags) {
    return ::renameat2(from.directory, from.name.c_str(), to.directory, to.name.c_str(), flags) ==
           0;
  };
  if (move(RENAME_NOREPLACE)) {
    return true;
  }
  // Network file systems know no flags.
  if (errno == EEXIST || (errno == EINVAL && to.look().changed != 0)) {
    return false;
  }
  if (errno != EINVAL || !move(0)) {
    common::throw_errno("move it");
  }
  return true;
}

bool remove_tree(const Place& place) {
  const auto remove = [&](int flags) {
    return ::unlinkat(place.directory, place.name.c_str(), flags) == 0 || errno == ENOENT;
  };
  if (remove(0)) {
    return true;
  }
  if ((place.look().mode & S_IRWXU) != S_IRWXU) {
    std::ignore = ::fchmodat(place.directory, place.name.c_str(), S_IRWXU, AT_SYMLINK_NOFOLLOW);
  }
  const auto top = place.open_directory();
  while (top && empty_directory(top.get(), top.get(), 0)) {
    if (remove(AT_REMOVEDIR)) {
      return true;
    }
  }
  return remove(AT_REMOVEDIR);
}

void override_own_file_modes() {
  const auto map = [](unsigned id) {
    return common::concat(std::to_string(id), " ", std::to_string(id), " 1\n");
  };
  const auto users = map(::geteuid());
  const auto groups = map(::getegid());
  if (::geteuid() != 0 && ::unshare(CLONE_NEWUSER) == 0) {
    common::write_file("/proc/self/setgroups", "deny");
    common::write_file("/proc/self/uid_map", users);
    common::write_file("/proc/self/gid_map", groups);
  }
}

}  // namespace workspace
