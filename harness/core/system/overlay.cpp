#include "harness/core/system/overlay.h"

#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/error.h"

namespace sandproof {

bool mount_throwaway(int lower, const std::filesystem::path& point,
                     const std::filesystem::path& store, const std::filesystem::path& hidden) {
  const std::filesystem::path changes = store / "changes";
  std::filesystem::create_directories(changes);
  std::filesystem::create_directories(store / "work");
  // Device 0:0 is how an overlay marks a name as deleted.
  if (!hidden.empty() && ::mknod((changes / hidden).c_str(), S_IFCHR, 0) != 0) {
    return false;
  }
  // By way of ".", since mount options cannot hold every path.
  const std::string options =
      fmt::format("lowerdir=.,upperdir={0}/changes,workdir={0}/work", store.native());
  const bool mounted = ::fchdir(lower) == 0 &&
                       ::mount("throwaway", point.c_str(), "overlay", 0, options.c_str()) == 0;
  common::check(::chdir("/"), "leave a directory");
  return mounted;
}

}  // namespace sandproof
