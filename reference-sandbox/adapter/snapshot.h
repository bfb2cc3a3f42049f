#pragma once

#include <sys/stat.h>

#include <string>
#include <vector>

namespace adapter {

/// A directory's files, subdirectories and links, held in memory so that a crash leaves nothing.
class Snapshot {
 public:
  /// Follows no link. Throws if something cannot be read, or if it all takes more than `room`
  /// bytes.
  Snapshot(int directory, size_t room);

  [[nodiscard]] size_t size() const { return size_; }
  /// Replaces files of the same names and leaves others. They belong to the directory's owner.
  void restore(int directory) const;

 private:
  struct Entry {
    std::string path;
    mode_t mode;
    timespec modified;
    /// Or a link's target.
    std::string contents;

    void restore(int top, const struct stat& owner) const;
  };

  std::vector<Entry> entries_;
  size_t size_ = 0;
};

}  // namespace adapter
