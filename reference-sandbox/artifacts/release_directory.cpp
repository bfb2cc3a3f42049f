#include "reference-sandbox/artifacts/release_directory.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "common/files.h"
#include "common/text.h"

namespace artifacts {
namespace {

constexpr mode_t kReleasedMode = 0644;

bool has_entry(int directory, const std::string& name) {
  struct stat status{};
  return ::fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

void write_durably(const common::UniqueFd& file, std::string_view bytes) {
  common::write_all(file.get(), bytes);
  common::check(::fsync(file.get()), "write to the destination");
}

}  // namespace

ReleaseDirectory::ReleaseDirectory(const std::string& directory)
    : directory_(common::own(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                             "open the destination")) {
  if (::mkdirat(directory_.get(), kManifestDirectory, 0777) != 0 && errno != EEXIST) {
    common::throw_errno("write to the destination");
  }
  manifests_ = common::own(::openat(directory_.get(), kManifestDirectory,
                                    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                           "open the destination's manifests");
  // Where there are no locks, the loser of a race fails in put().
  TEMP_FAILURE_RETRY(::flock(manifests_.get(), LOCK_EX));
}

std::string ReleaseDirectory::free_name(const std::string& name) const {
  const size_t dot = std::min(name.find('.'), name.size());
  std::string candidate = name;
  for (uint64_t number = 2;
       has_entry(directory_.get(), candidate) || has_entry(manifests_.get(), candidate + ".json");
       ++number) {
    candidate = common::concat(name.substr(0, dot), "-", std::to_string(number), name.substr(dot));
  }
  return candidate;
}

void ReleaseDirectory::place(int directory, const std::string& name, std::string_view bytes) const {
  constexpr const char* kDoing = "write to the destination";
  const common::UniqueFd nameless(
      ::openat(directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, kReleasedMode));
  if (nameless) {
    write_durably(nameless, bytes);
    const std::string path = "/proc/self/fd/" + std::to_string(nameless.get());
    common::check(::linkat(AT_FDCWD, path.c_str(), directory, name.c_str(), AT_SYMLINK_FOLLOW),
                  kDoing);
  } else {
    // Such as on NFS. The part lies out of sight, and the next export removes what a crash left.
    constexpr const char* kPart = ".part";
    ::unlinkat(manifests_.get(), kPart, 0);
    write_durably(common::own(::openat(manifests_.get(), kPart,
                                       O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kReleasedMode),
                              kDoing),
                  bytes);
    common::check(::linkat(manifests_.get(), kPart, directory, name.c_str(), 0), kDoing);
    ::unlinkat(manifests_.get(), kPart, 0);
  }
  ::fsync(directory);
}

void ReleaseDirectory::put(const std::string& name, std::string_view bytes,
                           std::string_view manifest) const {
  const std::string manifest_name = name + ".json";
  place(manifests_.get(), manifest_name, manifest);
  try {
    place(directory_.get(), name, bytes);
  } catch (const common::Error&) {
    ::unlinkat(manifests_.get(), manifest_name.c_str(), 0);
    throw;
  }
}

}  // namespace artifacts
