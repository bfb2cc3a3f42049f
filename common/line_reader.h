#pragma once

#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <string>

namespace common {

/// Reads lines from a blocking descriptor that it does not own.
class LineReader {
 public:
  explicit LineReader(int fd, size_t longest = 1U << 20U) : fd_(fd), longest_(longest) {}

  /// The next line without its newline; nothing at the end, on an error or for an overlong line.
  std::optional<std::string> next() {
    size_t end = 0;
    while ((end = pending_.find('\n')) == std::string::npos) {
      std::array<char, 4096> chunk;
      const ssize_t got = TEMP_FAILURE_RETRY(::read(fd_, chunk.data(), chunk.size()));
      if (got <= 0 || pending_.size() > longest_) {
        return std::nullopt;
      }
      pending_.append(chunk.data(), got);
    }
    std::string line = pending_.substr(0, end);
    pending_.erase(0, end + 1);
    return line;
  }

 private:
  int fd_;
  size_t longest_;
  std::string pending_;
};

}  // namespace common
