#pragma once

#include <cerrno>
#include <filesystem>
#include <string_view>

#include "common/files.h"
#include "common/unique_fd.h"

namespace sandproof::gating {

/// Throws InputError rather than overwrite anything.
inline void write_new_file(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  const common::UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) {
    const int failure = errno;
    throw common::InputError(path.native(), 0,
                             common::SystemError("create this file", failure).what(),
                             failure == EEXIST ? "choose another name, or move it away"
                                               : "check the path and its permissions");
  }
  common::write_all(file.get(), bytes);
}

}  // namespace sandproof::gating
