#pragma once

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <string>

#include "common/text.h"

namespace sandproof::probe {

/// A name for an open file's file system that is the same in every namespace. A guest's disk can
/// have the device number of one of its host's, but not the id as well.
inline std::string file_system_of(int file) {
  struct stat status{};
  struct statvfs system{};
  ::fstat(file, &status);
  ::fstatvfs(file, &system);
  return common::concat(std::to_string(status.st_dev), ":", std::to_string(system.f_fsid));
}

}  // namespace sandproof::probe
