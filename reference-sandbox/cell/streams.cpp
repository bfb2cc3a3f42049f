#include "reference-sandbox/cell/streams.h"

#include <sys/ioctl.h>

#include "reference-sandbox/cell/paths.h"

namespace cell {
namespace {

common::UniqueFd duplicate(int fd) {
  return common::own(::fcntl(fd, F_DUPFD_CLOEXEC, 3), "duplicate a descriptor");
}

bool outputs_are_one_file() {
  const auto output = status_of(STDOUT_FILENO);
  const auto errors = status_of(STDERR_FILENO);
  return output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

/// A background job that read from its terminal, or set it up, would be stopped.
bool may_read_terminal() {
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground < 0 || foreground == ::getpgrp();
}

}  // namespace

Streams::Streams(const Identity& identity) {
  for (int stream = 0; stream < 3; ++stream) {
    is_terminal_.at(stream) = ::isatty(stream) == 1;
    if (is_terminal_.at(stream)) {
      terminal_ = terminal_.value_or(stream);
    } else if (stream == STDERR_FILENO && outputs_are_one_file()) {
      cell_ends_[STDERR_FILENO] = duplicate(cell_ends_[STDOUT_FILENO].get());  // Keeps the order.
    } else {
      add_pipe(stream, identity);
    }
  }
  if (terminal_) {
    ::fcntl(stops_.emplace().reader.get(), F_SETFL, O_NONBLOCK);
    ::fcntl(stops_->writer.get(), F_SETFL, O_NONBLOCK);
  }
}

Streams::~Streams() { release_keyboard(); }

void Streams::release_keyboard() {
  if (const auto settings = std::exchange(saved_settings_, std::nullopt)) {
    ::tcsetattr(STDIN_FILENO, TCSANOW, &*settings);
  }
}

void Streams::add_pipe(int stream, const Identity& identity) {
  common::Pipe pipe;
  if (identity.privileged_launcher) {
    // Otherwise the workload could not open /dev/stdout.
    common::check(::fchown(pipe.reader.get(), identity.host_id.value_or(identity.uid),
                           identity.host_id.value_or(identity.gid)),
                  "hand over a pipe");
  }
  if (stream == STDIN_FILENO) {
    cell_ends_.at(stream) = std::move(pipe.reader);
    relays_.emplace_back(Relay::Direction::IntoCell, stream, std::move(pipe.writer));
  } else {
    cell_ends_.at(stream) = std::move(pipe.writer);
    relays_.emplace_back(Relay::Direction::OutOfCell, stream, std::move(pipe.reader));
  }
}

bool Streams::is_fully_interactive() const {
  return is_terminal_[STDIN_FILENO] && is_terminal_[STDOUT_FILENO];
}

common::UniqueFd Streams::install_in_cell() {
  relays_.clear();
  common::UniqueFd slave;
  if (terminal_) {
    constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
    const int unlocked = 0;
    master_ = common::own(::open("/dev/pts/ptmx", kFlags), "create the cell's terminal");
    common::check(::ioctl(master_.get(), TIOCSPTLCK, &unlocked), "unlock the cell's terminal");
    slave = common::own(::ioctl(master_.get(), TIOCGPTPEER, kFlags), "open the cell's terminal");
    termios settings{};
    if (::tcgetattr(*terminal_, &settings) == 0) {
      if (!is_fully_interactive() || !may_read_terminal()) {
        settings.c_oflag &= ~OPOST;  // The launcher's terminal goes on doing that.
      }
      ::tcsetattr(slave.get(), TCSANOW, &settings);
    }
    copy_window_size();
  }
  for (int stream = 0; stream < 3; ++stream) {
    const auto& replacement = is_terminal_.at(stream) ? slave : cell_ends_.at(stream);
    if (replacement) {
      common::check(::dup2(replacement.get(), stream), "set up a standard stream");
    }
  }
  cell_ends_ = {};
  return std::move(master_);
}

std::vector<Relay> Streams::start_relays(common::UniqueFd master) {
  cell_ends_ = {};
  master_ = std::move(master);
  if (master_) {
    relay_terminal();
  }
  return std::move(relays_);
}

void Streams::relay_terminal() {
  const int screen = is_terminal_[STDOUT_FILENO]   ? STDOUT_FILENO
                     : is_terminal_[STDERR_FILENO] ? STDERR_FILENO
                                                   : STDIN_FILENO;
  relays_.emplace_back(Relay::Direction::OutOfCell, screen, duplicate(master_.get()));
  if (take_keyboard()) {
    relays_.emplace_back(Relay::Direction::IntoCell, STDIN_FILENO, duplicate(master_.get()));
  }
}

bool Streams::take_keyboard() {
  termios settings{};
  if (!is_terminal_[STDIN_FILENO] || !may_read_terminal() ||
      ::tcgetattr(STDIN_FILENO, &settings) != 0) {
    return false;
  }
  saved_settings_ = settings;
  ::cfmakeraw(&settings);
  if (!is_fully_interactive()) {
    settings.c_oflag = saved_settings_->c_oflag;  // The rest of a pipeline writes there too.
  }
  ::tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  return true;
}

void Streams::copy_window_size() const {
  winsize size{};
  if (master_ && ::ioctl(*terminal_, TIOCGWINSZ, &size) == 0) {
    ::ioctl(master_.get(), TIOCSWINSZ, &size);
  }
}

void fill_closed_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) {
      common::check(::open("/dev/null", O_RDWR), "open /dev/null");
    }
  }
}

}  // namespace cell
