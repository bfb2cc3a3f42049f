#include "reference-sandbox/cell/paths.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <memory>

#include "common/text.h"

namespace cell {
namespace {

constexpr size_t kMostLinks = 40;

/// Replaces the link at the end of the route with its target's components.
void follow_link(Route& route) {
  std::array<char, PATH_MAX> buffer;
  const ssize_t size = ::readlink(route.end.c_str(), buffer.data(), buffer.size());
  if (size <= 0 || route.links.size() == kMostLinks) {
    route.error = size < 0 ? errno : ELOOP;
    return;
  }
  const std::string target(buffer.data(), size);
  const auto parts = common::split(target, '/');
  route.rest.insert(route.rest.begin(), parts.begin(), parts.end());
  route.links.push_back({route.end, target});
  route.passed.push_back(route.end);
  route.end = target.starts_with('/') ? "/" : parent_of(route.end);
  route.mode = S_IFDIR;
}

}  // namespace

bool is_within(std::string_view path, std::string_view directory) {
  return directory == "/" || (path.starts_with(directory) &&
                              (path.size() == directory.size() || path[directory.size()] == '/'));
}

std::string parent_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == 0 || slash == std::string_view::npos ? "/" : std::string(path.substr(0, slash));
}

std::string child_of(std::string_view directory, std::string_view name) {
  return common::concat(directory, directory == "/" ? "" : "/", name);
}

std::string absolute_path(const std::string& path, const std::string& base) {
  if (path.starts_with('/') || !base.empty()) {
    return path.starts_with('/') ? path : child_of(base, path);
  }
  // The working directory is free of links, and what lies above it need not be reached through it.
  std::string directory = std::filesystem::current_path();
  std::string_view rest = path;
  for (; rest.starts_with("../"); rest.remove_prefix(3)) {
    directory = parent_of(directory);
  }
  return child_of(directory, rest);
}

std::vector<std::string> matching_paths(const std::string& pattern) {
  const size_t star = pattern.find('*');
  if (star == std::string::npos) {
    return ::access(pattern.c_str(), F_OK) == 0 ? std::vector{pattern} : std::vector<std::string>();
  }
  const size_t name = pattern.rfind('/', star) + 1;
  const common::UniqueFd directory(::open(pattern.substr(0, name).c_str(), O_PATH | O_CLOEXEC));
  std::vector<std::string> found;
  for (const auto& entry :
       list_directory(directory.get()).value_or(std::vector<DirectoryEntry>())) {
    if (entry.name.starts_with(pattern.substr(name, star - name)) &&
        entry.name.find('*') == std::string::npos) {
      std::ranges::move(
          matching_paths(pattern.substr(0, name) + entry.name + pattern.substr(star + 1)),
          std::back_inserter(found));
    }
  }
  return found;
}

Route trace_path(std::string_view path, const std::string& base) {
  Route route{
      .end = path.starts_with('/') ? "/" : base, .mode = S_IFDIR, .rest = common::split(path, '/')};
  while (route.error == 0 && !route.rest.empty()) {
    const std::string name = std::move(route.rest.front());
    route.rest.erase(route.rest.begin());
    if (name == "." || name == "..") {
      route.end = name == "." ? route.end : parent_of(route.end);
      continue;
    }
    std::string next = child_of(route.end, name);
    struct stat status{};
    if (::lstat(next.c_str(), &status) != 0) {
      route.error = errno;
      if (route.error == ENOENT) {
        route.end = std::move(next);
      }
      break;
    }
    route.end = std::move(next);
    route.mode = status.st_mode;
    if (S_ISLNK(route.mode)) {
      follow_link(route);
    } else if (!route.rest.empty() && S_ISDIR(route.mode)) {
      route.passed.push_back(route.end);
    } else if (!route.rest.empty()) {
      route.error = ENOTDIR;
    }
  }
  return route;
}

Route make_directories(const std::string& path) {
  Route route = trace_path(path);
  for (; route.error == ENOENT; route = trace_path(path)) {
    if (::mkdir(route.end.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      common::throw_errno("create " + route.end);
    }
  }
  if (route.error != 0 || !S_ISDIR(route.mode)) {
    throw common::SystemError("reach " + path, route.error != 0 ? route.error : ENOTDIR);
  }
  return route;
}

common::UniqueFd try_open_exactly(int directory, const std::string& path, int flags) {
  const open_how how{.flags = static_cast<unsigned>(flags | O_CLOEXEC),
                     .resolve = RESOLVE_NO_SYMLINKS};
  return common::UniqueFd(
      static_cast<int>(::syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how)));
}

common::UniqueFd open_exactly(int directory, const std::string& path, int flags) {
  auto fd = try_open_exactly(directory, path, flags);
  if (!fd) {
    common::throw_errno("open " + path);
  }
  return fd;
}

struct stat status_of(int fd) {
  struct stat status{};
  common::check(::fstat(fd, &status), "examine a file");
  return status;
}

std::optional<std::vector<DirectoryEntry>> list_directory(int directory) {
  auto fd = try_open_exactly(directory, ".", O_RDONLY | O_DIRECTORY);
  if (!fd) {
    return std::nullopt;
  }
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> stream(::fdopendir(fd.release()));
  std::vector<DirectoryEntry> entries;
  while (stream) {
    errno = 0;
    const dirent* entry = ::readdir(stream.get());
    if (entry == nullptr) {
      return errno == 0 ? std::optional(std::move(entries)) : std::nullopt;
    }
    DirectoryEntry found{entry->d_name, entry->d_type};
    struct stat status{};
    if (found.type == DT_UNKNOWN &&
        ::fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
      found.type = IFTODT(status.st_mode);
    }
    if (found.name != "." && found.name != "..") {
      entries.push_back(std::move(found));
    }
  }
  return std::nullopt;
}

}  // namespace cell
