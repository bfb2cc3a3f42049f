#include "reference-sandbox/adapter/connection.h"

#include <sys/signalfd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "reference-sandbox/adapter/messages.h"
#include "reference-sandbox/cell/init.h"

namespace adapter {
namespace {

constexpr int kFlushPatienceInMilliseconds = 1000;

}  // namespace

Connection::Connection() {
  cell::fill_closed_streams();
  std::signal(SIGCHLD, SIG_DFL);
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t endings;
  ::sigemptyset(&endings);
  for (const int number : {SIGTERM, SIGINT, cell::kEndSignal}) {
    ::sigaddset(&endings, number);
  }
  common::check(::sigprocmask(SIG_BLOCK, &endings, nullptr), "block signals");
  signals_ = common::own(::signalfd(-1, &endings, SFD_CLOEXEC), "watch for signals");
}

std::array<pollfd, Connection::kWatched> Connection::wanted(bool with_input) const {
  return {pollfd{with_input && !over_ ? STDIN_FILENO : -1, POLLIN},
          pollfd{outgoing_.empty() ? -1 : STDOUT_FILENO, POLLOUT},
          pollfd{over_ ? -1 : signals_.get(), POLLIN}};
}

void Connection::step(std::span<const pollfd> polled) {
  if (polled[0].revents != 0) {
    receive();
  }
  if (polled[1].revents != 0) {
    transmit();
  }
  over_ = over_ || polled[2].revents != 0;
}

void Connection::receive() {
  std::array<char, 65536> bytes;
  const ssize_t count = ::read(STDIN_FILENO, bytes.data(), bytes.size());
  if (count > 0) {
    // Input is read only when no whole line is waiting.
    incoming_.resize(std::min(incoming_.size(), kLongestLine + 1));
    incoming_.append(bytes.data(), count);
  } else if (count == 0 || errno != EAGAIN) {
    incoming_ += incoming_.empty() ? "" : "\n";
    over_ = true;
  }
}

void Connection::transmit() {
  // Once poll has reported room in a pipe, PIPE_BUF bytes fit without waiting.
  const ssize_t count = ::write(STDOUT_FILENO, outgoing_.data() + sent_,
                                std::min<size_t>(outgoing_.size() - sent_, PIPE_BUF));
  const bool broken = count < 0 && errno != EAGAIN;
  sent_ = broken ? outgoing_.size() : sent_ + std::max<ssize_t>(count, 0);
  over_ = over_ || broken;
  if (2 * sent_ >= outgoing_.size()) {
    outgoing_.erase(0, std::exchange(sent_, 0));
  }
}

std::optional<std::string> Connection::next_line() {
  const size_t end = incoming_.find('\n');
  if (end == std::string::npos) {
    return std::nullopt;
  }
  auto line = incoming_.substr(0, end);
  incoming_.erase(0, end + 1);
  return line;
}

void Connection::send(std::string_view line) { outgoing_.append(line).push_back('\n'); }

bool Connection::is_congested() const { return outgoing_.size() - sent_ > 2 * kLongestLine; }

void Connection::flush() {
  pollfd room{STDOUT_FILENO, POLLOUT};
  while (!outgoing_.empty() && ::poll(&room, 1, kFlushPatienceInMilliseconds) == 1) {
    transmit();
  }
}

}  // namespace adapter
