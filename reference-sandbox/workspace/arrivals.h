#pragma once

#include <map>
#include <set>
#include <string>

#include "common/unique_fd.h"

namespace workspace {

/// The kernel's word of what is made, written or moved into some directories. It can miss some, as
/// on a share or past the user's limits, so it only hastens what a search would find.
class Arrivals {
 public:
  Arrivals();

  /// Readable when take() has something; negative if the kernel will tell nothing.
  [[nodiscard]] int fd() const { return queue_.get(); }
  /// Before the directory is read.
  void watch(const std::string& directory);
  std::set<std::string> take();

 private:
  common::UniqueFd queue_;
  size_t most_watches_;
  std::map<int, std::string> directories_;
};

}  // namespace workspace
