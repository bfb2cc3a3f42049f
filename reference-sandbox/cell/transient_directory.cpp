#include "reference-sandbox/cell/transient_directory.h"

#include <sys/file.h>

#include <cerrno>
#include <filesystem>

#include "common/random.h"
#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr const char* kTransientPrefix = "transient-";

/// Empty if another holds it, or it is gone.
common::UniqueFd lock_directory(const std::string& path) {
  common::UniqueFd directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  const bool held = directory && ::flock(directory.get(), LOCK_EX | LOCK_NB) == 0 &&
                    ::access(path.c_str(), F_OK) == 0;
  return held ? std::move(directory) : common::UniqueFd();
}

}  // namespace

TransientDirectory::TransientDirectory(const std::string& runtime) {
  constexpr int kTries = 8;
  remove_abandoned(runtime);
  // Until it is locked, another process can take it for abandoned.
  for (int tries = 0; !directory_ && tries < kTries; ++tries) {
    path_ = child_of(runtime, kTransientPrefix + common::random_hex(8));
    common::check(::mkdir(path_.c_str(), S_IRWXU), "create " + path_);
    directory_ = lock_directory(path_);
  }
  common::check(directory_.get(), "lock " + path_);
}

TransientDirectory::~TransientDirectory() {
  std::error_code left_for_gc;
  std::filesystem::remove_all(path_, left_for_gc);
}

void TransientDirectory::remove_abandoned(const std::string& runtime) {
  const common::UniqueFd top(::open(runtime.c_str(), O_PATH | O_CLOEXEC));
  for (const auto& entry : list_directory(top.get()).value_or(std::vector<DirectoryEntry>())) {
    const auto path = child_of(runtime, entry.name);
    const auto lock =
        entry.name.starts_with(kTransientPrefix) ? lock_directory(path) : common::UniqueFd();
    if (lock) {
      std::error_code left_for_later;
      std::filesystem::remove_all(path, left_for_later);
    }
  }
}

}  // namespace cell
