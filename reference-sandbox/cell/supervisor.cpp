#include "reference-sandbox/cell/supervisor.h"

#include <sys/signalfd.h>

#include <algorithm>
#include <cerrno>

#include "reference-sandbox/cell/init.h"

namespace cell {
namespace {

/// How long output waits for a reader that is stuck, after a signal to stop.
constexpr int kLastOutputMilliseconds = 200;

}  // namespace

Supervisor::Supervisor() {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, exit statuses would be lost.
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t handled;
  ::sigemptyset(&handled);
  ::sigaddset(&handled, SIGCHLD);
  ::sigaddset(&handled, SIGWINCH);
  for (const int number : kForwardedSignals) {
    ::sigaddset(&handled, number);
  }
  struct sigaction hangup{};
  if (::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler == SIG_IGN) {
    ::sigdelset(&handled, SIGHUP);  // Started by nohup.
  }
  common::check(::sigprocmask(SIG_BLOCK, &handled, nullptr), "block signals");
  signals_ = common::own(::signalfd(-1, &handled, SFD_CLOEXEC), "watch for signals");
}

int Supervisor::supervise(Child& init, const Streams& streams, std::vector<Relay> relays) {
  relays_ = std::move(relays);
  std::vector<pollfd> watched;
  while (true) {
    watched.clear();
    for (const Relay& relay : relays_) {
      watched.push_back(relay.wanted());
    }
    if (exit_code_ && std::ranges::all_of(watched, [](pollfd each) { return each.fd < 0; })) {
      return *exit_code_;
    }
    watched.push_back({.fd = signals_.get(), .events = POLLIN});
    const int timeout = exit_code_ && asked_to_stop_ ? kLastOutputMilliseconds : -1;
    const int ready = ::poll(watched.data(), watched.size(), timeout);
    if (ready == 0) {
      return *exit_code_;
    }
    if (ready < 0 && errno != EINTR) {
      common::throw_errno("wait for the cell");
    }
    for (size_t index = 0; index < relays_.size(); ++index) {
      if (watched[index].revents != 0) {
        relays_[index].step();
      }
    }
    if (watched.back().revents != 0) {
      handle_signal(init, streams);
    }
  }
}

void Supervisor::handle_signal(Child& init, const Streams& streams) {
  signalfd_siginfo signal{};
  common::check(::read(signals_.get(), &signal, sizeof signal), "read a signal");
  const int number = static_cast<int>(signal.ssi_signo);
  if (number == SIGWINCH) {
    streams.copy_window_size();
  } else if (number != SIGCHLD) {
    asked_to_stop_ = asked_to_stop_ || (number != SIGUSR1 && number != SIGUSR2);
    init.signal(number);
  } else if (const auto code = init.try_reap()) {
    exit_code_ = code;
    for (Relay& relay : relays_) {
      relay.cell_has_ended();
    }
  }
}

}  // namespace cell
