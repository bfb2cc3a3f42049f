#pragma once

#include <string>

#include "common/unique_fd.h"

namespace cell {

/// A private directory of files, in the runtime directory, that goes with this object. One that a
/// crash has left is removed when the next is made, and by gc.
class TransientDirectory {
 public:
  explicit TransientDirectory(const std::string& runtime);
  TransientDirectory(const TransientDirectory&) = delete;
  TransientDirectory& operator=(const TransientDirectory&) = delete;
  ~TransientDirectory();

  [[nodiscard]] const std::string& path() const { return path_; }

  static void remove_abandoned(const std::string& runtime);

 private:
  std::string path_;
  /// Its lock says that it is in use.
  common::UniqueFd directory_;
};

}  // namespace cell
