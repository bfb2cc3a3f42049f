#include "harness/core/system/stream.h"

#include <sys/socket.h>

namespace sandproof {

Stream::Stream(EventLoop& loop, common::UniqueFd fd, BytesHandler on_bytes)
    : loop_(loop), fd_(std::move(fd)), on_bytes_(std::move(on_bytes)) {
  ::fcntl(fd_.get(), F_SETFL, ::fcntl(fd_.get(), F_GETFL) | O_NONBLOCK);
  if (on_bytes_) {
    reading_ = loop_.watch(fd_.get(), EventLoop::Readiness::readable, [this] { read_some(); });
  }
}

void Stream::write(std::string_view bytes) {
  if (!finishing_) {
    unsent_ += bytes;
    flush();
  }
}

void Stream::finish_writing() {
  finishing_ = true;
  flush();
}

void Stream::read_some() {
  std::array<char, 65536> chunk;
  const ssize_t got = ::read(fd_.get(), chunk.data(), chunk.size());
  if (got > 0) {
    on_bytes_({chunk.data(), static_cast<size_t>(got)});
  } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
    reading_.reset();
  }
}

void Stream::flush() {
  while (!unsent_.empty()) {
    const ssize_t sent = ::write(fd_.get(), unsent_.data(), unsent_.size());
    if (sent < 0 && (errno == EAGAIN || errno == EINTR)) {
      if (!writing_) {
        writing_ = loop_.watch(fd_.get(), EventLoop::Readiness::writable, [this] { flush(); });
      }
      return;
    }
    unsent_.erase(0, sent < 0 ? unsent_.size() : sent);
  }
  writing_.reset();
  if (finishing_ && ::shutdown(fd_.get(), SHUT_WR) != 0 && errno == ENOTSOCK) {
    fd_.reset();
  }
}

}  // namespace sandproof
