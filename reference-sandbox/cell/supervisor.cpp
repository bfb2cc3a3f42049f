#include "reference-sandbox/cell/supervisor.h"

#include <sys/signalfd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "common/files.h"
#include "reference-sandbox/cell/init.h"

namespace cell {
namespace {

/// How long output waits for a reader that is stuck, once the cell has been told to stop.
constexpr int kLastOutputMilliseconds = 200;

bool is_pending(int number) {
  sigset_t pending;
  return ::sigpending(&pending) == 0 && ::sigismember(&pending, number) == 1;
}

}  // namespace

common::UniqueFd take_over_signals() {
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, exit statuses would be lost.
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t handled;
  ::sigemptyset(&handled);
  for (const int number : {SIGCHLD, SIGWINCH, SIGTSTP, SIGCONT, kEndSignal}) {
    ::sigaddset(&handled, number);
  }
  for (const int number : kForwardedSignals) {
    ::sigaddset(&handled, number);
  }
  struct sigaction hangup{};
  if (::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler == SIG_IGN) {
    ::sigdelset(&handled, SIGHUP);  // Started by nohup.
  }
  common::check(::sigprocmask(SIG_BLOCK, &handled, nullptr), "block signals");
  return common::own(::signalfd(-1, &handled, SFD_CLOEXEC), "watch for signals");
}

Supervisor::Supervisor(int signals, Cell cell, std::vector<Relay> relays)
    : signals_(signals), cell_(cell), relays_(std::move(relays)) {
  for (Relay& relay : relays_) {
    relay.charge_to(cell_.monitor.output());
  }
}

Outcome Supervisor::supervise() {
  while (true) {
    if (!status_ && !being_ended_) {
      outcome_.limit = cell_.monitor.breach();
      if (outcome_.limit) {
        end_cell();
      }
    }
    std::vector<pollfd> watched;
    watched.reserve(relays_.size() + 3);
    for (const Relay& relay : relays_) {
      watched.push_back(relay.wanted());
    }
    const bool delivered = std::ranges::all_of(watched, [](pollfd each) { return each.fd < 0; });
    if ((status_ && delivered) || !wait_and_serve(std::move(watched))) {
      break;
    }
  }
  if (!being_ended_) {
    outcome_.limit = cell_.monitor.breach_in_hindsight();
  }
  outcome_.status = !outcome_.stopped_for.empty()    ? kEndedByForce
                    : !outcome_.limit                ? *status_
                    : is_time_limit(*outcome_.limit) ? kTimedOut
                                                     : kEndedByForce;
  outcome_.usage = cell_.monitor.usage();
  return outcome_;
}

bool Supervisor::wait_and_serve(std::vector<pollfd> watched) {
  const bool heeds_recorder = !status_ && !being_ended_;
  watched.push_back({.fd = heeds_recorder ? cell_.recorder.fd() : -1, .events = POLLIN});
  const auto& stops = cell_.streams.stops();
  watched.push_back({.fd = stops ? stops->reader.get() : -1, .events = POLLIN});
  watched.push_back({.fd = signals_, .events = POLLIN});
  const int timeout = status_        ? (told_to_stop_ ? kLastOutputMilliseconds : -1)
                      : being_ended_ ? -1
                                     : cell_.monitor.patience();
  const int ready = ::poll(watched.data(), watched.size(), timeout);
  if (ready < 0 && errno != EINTR) {
    common::throw_errno("wait for the cell");
  }
  if (ready == 0) {
    return !status_;
  }
  for (size_t index = 0; index < relays_.size(); ++index) {
    if (watched[index].revents != 0) {
      relays_[index].step();
      last_input_ =
          watched[index].fd == STDIN_FILENO ? std::chrono::steady_clock::now() : last_input_;
    }
  }
  if (watched[relays_.size()].revents != 0 && !status_) {
    outcome_.stopped_for = cell_.recorder.reason_to_stop();
    end_cell();
  }
  if (watched[relays_.size() + 1].revents != 0) {
    command_has_stopped();
  } else if (watched.back().revents != 0) {
    handle_signal();
  }
  return true;
}

// No limit is enforced while the launcher is stopped, so the command cannot stop it unasked.
void Supervisor::command_has_stopped() {
  common::read_up_to(cell_.streams.stops()->reader.get(), PIPE_BUF);
  if (cell_.streams.has_keyboard() &&
      std::chrono::steady_clock::now() - last_input_ < std::chrono::seconds(2)) {
    suspend(0);
  } else {
    cell_.init.signal(SIGCONT);
  }
}

void Supervisor::suspend(pid_t job) {
  constexpr int kMostLastWrites = 64;
  cell_.init.signal(SIGTSTP);
  // What a full-screen program wrote to put the terminal right goes out first.
  for (Relay& relay : relays_) {
    for (int count = 0; count < kMostLastWrites; ++count) {
      pollfd wanted = relay.wanted();
      if (wanted.fd <= STDIN_FILENO || ::poll(&wanted, 1, 10) <= 0) {
        break;
      }
      relay.step();
    }
  }
  const bool had_keyboard = cell_.streams.has_keyboard();
  cell_.streams.release_keyboard();
  sigset_t stop;
  ::sigemptyset(&stop);
  ::sigaddset(&stop, SIGTSTP);
  ::kill(job, SIGTSTP);
  ::sigprocmask(SIG_UNBLOCK, &stop, nullptr);
  ::sigprocmask(SIG_BLOCK, &stop, nullptr);
  // Like an editor, it does not go on in the background, unless that is in order to end.
  while (had_keyboard && !cell_.streams.take_keyboard() && ::isatty(STDIN_FILENO) == 1 &&
         std::ranges::none_of(std::array{SIGTERM, SIGHUP, SIGINT, kEndSignal}, is_pending)) {
    ::raise(SIGSTOP);
  }
  last_input_ = {};
  cell_.streams.copy_window_size();
  if (!is_pending(kEndSignal)) {
    cell_.init.signal(SIGCONT);
  }
}

void Supervisor::handle_signal() {
  signalfd_siginfo signal{};
  common::check(::read(signals_, &signal, sizeof signal), "read a signal");
  const int number = static_cast<int>(signal.ssi_signo);
  if (number == SIGTSTP) {
    suspend(::getpid());
    return;
  }
  if (number == SIGWINCH || number == SIGCONT) {
    cell_.streams.copy_window_size();
    return;
  }
  // SIGCHLD is delivered first, even if it came second.
  if ((number == kEndSignal || is_pending(kEndSignal)) && !being_ended_) {
    outcome_.killed = !status_;
    end_cell();
  }
  if (number == SIGCHLD) {
    if (const auto code = cell_.init.try_reap(); code && !status_) {
      cell_has_ended(*code);
    }
  } else if (number != kEndSignal) {
    if (number != SIGUSR1 && number != SIGUSR2) {
      told_to_stop_ = true;
    }
    cell_.init.signal(number);
  }
}

void Supervisor::end_cell() {
  told_to_stop_ = true;
  if (status_) {
    return;
  }
  being_ended_ = true;
  if (outcome_.limit || !cell_.plan.report.empty() || cell_.recorder.fd() >= 0) {
    cell_.monitor.prepare_for_kill();
  }
  cell_.init.signal(SIGKILL);
  cell_.monitor.hasten_death();
}

void Supervisor::cell_has_ended(int status) {
  status_ = status;
  cell_.monitor.cell_has_ended(cell_.init.cpu_time());
  for (Relay& relay : relays_) {
    relay.cell_has_ended();
  }
}

}  // namespace cell
