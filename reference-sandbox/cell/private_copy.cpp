#include "reference-sandbox/cell/private_copy.h"

#include <dirent.h>
#include <sys/sendfile.h>

#include <climits>

#include "reference-sandbox/cell/mount_calls.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr int kDeepestCopy = 64;

std::vector<DirectoryEntry> entries_of(int directory) {
  auto entries = list_directory(directory);
  if (!entries) {
    common::throw_errno("list a directory");
  }
  return std::move(*entries);
}

bool holds_private_file(int file, int depth) {
  const auto status = status_of(file);
  const bool is_directory = S_ISDIR(status.st_mode);
  const mode_t owner_rights = (status.st_mode >> 6U) & (S_IROTH | S_IXOTH);
  if ((is_directory || S_ISREG(status.st_mode)) && (owner_rights & ~status.st_mode) != 0) {
    return true;
  }
  if (!is_directory || depth == kDeepestCopy) {
    return false;
  }
  for (const auto& entry : entries_of(file)) {
    const auto child = try_open_exactly(file, entry.name);
    if (child && holds_private_file(child.get(), depth + 1)) {
      return true;
    }
  }
  return false;
}

void copy_attributes(int from, int to, uid_t owner) {
  const auto status = status_of(from);
  const std::array times{status.st_atim, status.st_mtim};
  common::check(::fchown(to, owner, owner), "set an owner");
  common::check(::fchmod(to, status.st_mode & ACCESSPERMS), "set a mode");
  common::check(::futimens(to, times.data()), "set a time");
}

void copy_directory(int from, int to, uid_t owner, int depth) {
  if (depth == kDeepestCopy) {
    throw common::Error("it is nested too deeply");
  }
  for (const auto& [name, type] : entries_of(from)) {
    const auto doing = "copy " + name;
    if (type == DT_DIR) {
      common::check(::mkdirat(to, name.c_str(), S_IRWXU), doing);
      copy_directory(open_exactly(from, name).get(), open_exactly(to, name, O_RDONLY).get(), owner,
                     depth + 1);
    } else if (type == DT_LNK) {
      std::array<char, PATH_MAX + 1> target{};
      common::check(::readlinkat(from, name.c_str(), target.data(), PATH_MAX), doing);
      common::check(::symlinkat(target.data(), to, name.c_str()), doing);
    } else if (type == DT_REG) {
      const auto original = open_exactly(from, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
      const auto copy =
          common::own(::openat(to, name.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0), doing);
      while (common::check(::sendfile(copy.get(), original.get(), nullptr, INT_MAX), doing) > 0) {
      }
      copy_attributes(original.get(), copy.get(), owner);
    }
  }
  copy_attributes(from, to, owner);
}

}  // namespace

bool has_private_files(int source) { return holds_private_file(source, 0); }

common::UniqueFd make_private_copy(int source, const std::string& path, uid_t owner) {
  try {
    auto copy = new_filesystem("tmpfs", {{"size", "256m"}}, 0);
    copy_directory(source, open_exactly(copy.get(), ".", O_RDONLY).get(), owner, 0);
    return copy;
  } catch (const common::Error& error) {
    throw common::Error(
        "cannot show " + path +
            ": id-mapped mounts do not work there, and a private copy failed: " + error.what(),
        "Make it readable by others, or name a directory of less than 256 MiB.");
  }
}

}  // namespace cell
