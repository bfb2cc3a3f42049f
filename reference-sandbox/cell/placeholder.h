#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "common/unique_fd.h"

namespace cell {

/// Stands in for a protected path that does not exist, because a mount needs something to sit on.
///
/// Removing it would detach the mounts of every cell that uses it. So each launcher holds a shared
/// lock on it, and the last to let go removes it. A mode that nothing else has marks it, which
/// also lets a launch clear up after a launcher that was killed.
class Placeholder {
 public:
  enum class Shape {
    Directory,  ///< Stays empty, so that git does not see it.
    Parent,     ///< Leads to another placeholder; kept if the workload puts something in it.
    File,
  };

  static bool is_marked(mode_t mode);

  /// Nothing, with errno set, if it cannot be made. Follows no link.
  static std::optional<Placeholder> create(const std::string& path, Shape shape,
                                           std::string_view contents);
  /// Shares one that another launch made. Nothing if it has just been removed.
  static std::optional<Placeholder> share(const std::string& path);

  Placeholder(Placeholder&&) = default;
  Placeholder& operator=(Placeholder&&) = delete;
  ~Placeholder();

 private:
  Placeholder(std::string path, common::UniqueFd lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  std::string path_;
  common::UniqueFd lock_;
};

/// Takes a shared lock, waiting briefly for a launcher that is clearing up.
void lock_shared(int fd, const std::string& path);

}  // namespace cell
