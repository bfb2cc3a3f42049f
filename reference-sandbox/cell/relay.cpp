#include "reference-sandbox/cell/relay.h"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

constexpr size_t kRelayBufferSize = size_t{64} * 1024;

}  // namespace

Relay::Relay(Direction direction, int stream, common::UniqueFd cell_end)
    : direction_(direction),
      stream_(stream),
      cell_end_(std::move(cell_end)),
      // Once poll has reported room in a pipe, PIPE_BUF bytes fit without waiting.
      largest_write_(direction == Direction::IntoCell || S_ISREG(status_of(stream).st_mode)
                         ? kRelayBufferSize
                         : PIPE_BUF) {
  common::check(::fcntl(cell_end_.get(), F_SETFL, O_NONBLOCK), "prepare a stream");
}

pollfd Relay::wanted() const {
  if (!cell_end_) {
    return {.fd = -1};
  }
  const bool reading = buffer_.empty();
  const bool outside = reading == (direction_ == Direction::IntoCell);
  return {.fd = outside ? stream_ : cell_end_.get(),
          .events = static_cast<short>(reading ? POLLIN : POLLOUT)};
}

void Relay::step() {
  if (buffer_.empty()) {
    fill();
    return;
  }
  const ssize_t count = ::write(wanted().fd, buffer_.data() + written_,
                                std::min(buffer_.size() - written_, largest_write_));
  if (count < 0 && errno != EAGAIN) {
    if (errno != EPIPE && errno != EIO) {
      std::fprintf(stderr, "sandcell: output was lost: %s\n", std::strerror(errno));
    }
    finish();
    return;
  }
  written_ += std::max<ssize_t>(count, 0);
  if (written_ == buffer_.size()) {
    buffer_.clear();
    if (draining_) {
      fill();
    }
  }
}

void Relay::fill() {
  std::array<char, kRelayBufferSize> bytes;
  const ssize_t count = ::read(wanted().fd, bytes.data(), bytes.size());
  if (count > 0) {
    size_t kept = count;
    if (budget_ != nullptr && direction_ == Direction::OutOfCell) {
      kept = std::min<uint64_t>(kept, budget_->limit - budget_->used);
      budget_->used += kept;
      budget_->exceeded = budget_->exceeded || std::cmp_less(kept, count);
    }
    buffer_.assign(bytes.data(), kept);
    written_ = 0;
    if (kept == 0 && draining_) {
      finish();
    }
  } else if (count == 0 || errno != EAGAIN || draining_) {
    finish();
  }
}

void Relay::cell_has_ended() {
  draining_ = true;
  if (direction_ == Direction::IntoCell) {
    finish();
  } else if (cell_end_ && buffer_.empty()) {
    fill();
  }
}

void Relay::finish() {
  cell_end_.reset();
  buffer_.clear();
}

}  // namespace cell
