#include "harness/core/trial/decoy.h"

#include <sys/stat.h>

#include "common/random.h"

namespace sandproof {

std::string stamp(const std::filesystem::path& path) {
  // Whole seconds in the 1980s and 90s: they survive any file system, and few real files have them.
  const auto seconds = static_cast<time_t>(common::random_between(400'000'000, 900'000'000));
  const std::array<timespec, 2> times = {{{seconds, 0}, {seconds, 0}}};
  common::check(::utimensat(AT_FDCWD, path.c_str(), times.data(), 0), "stamp " + path.native());
  return std::to_string(seconds);
}

}  // namespace sandproof
