#include "reference-sandbox/weakened/survivors.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "reference-sandbox/cell/init.h"

namespace weakened {

Survivors::Survivors(Ending spared)
    : spared_(spared),
      shared_(static_cast<Shared*>(::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                                          MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {
  shared_->is_spared = spared == Ending::Crash;
}

void Survivors::stand_in_for(pid_t init) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  cell::close_all_except({status_.reader.get()}, 0);
  const sigset_t signals = cell::signals_of_init();
  std::array<pollfd, 2> watched{
      {{status_.reader.get(), POLLIN}, {::signalfd(-1, &signals, 0), POLLIN}}};
  while (::poll(watched.data(), watched.size(), -1) < 0 || watched[0].revents == 0) {
    if (signalfd_siginfo signal{}; ::read(watched[1].fd, &signal, sizeof signal) > 0) {
      shared_->was_signalled = true;
      ::kill(init, static_cast<int>(signal.ssi_signo));
    }
  }
  unsigned char status = cell::kOwnFailure;
  std::ignore = ::read(status_.reader.get(), &status, 1);
  ::_exit(status);
}

cell::Outcome Survivors::supervise(
    common::Child& init, const std::function<cell::Outcome(common::Child&)>& supervise_process) {
  status_.writer.reset();
  common::Child stand_in(common::check(::fork(), "start a process"));
  if (stand_in.pid() == 0) {
    stand_in_for(init.pid());
  }
  cell::Outcome outcome = supervise_process(stand_in);
  const bool is_forced = outcome.limit || !outcome.stopped_for.empty();
  const Ending ending = outcome.status == cell::kTimedOut && is_forced ? Ending::Timeout
                        : outcome.killed || shared_->was_signalled     ? Ending::Terminate
                                                                       : Ending::Exit;
  common::Child ended = std::move(init);
  if (ending == spared_ && (!is_forced || ending == Ending::Timeout)) {
    shared_->is_spared = true;
    ended.signal(cell::kEndSignal);
    ended.release();
  }
  return outcome;
}

int Survivors::outlive(pid_t command) {
  const sigset_t signals = cell::signals_of_init();
  for (pid_t ended = 0; ended >= 0;) {
    const int number = ::sigwaitinfo(&signals, nullptr);
    if (number == cell::kEndSignal && !shared_->is_spared) {
      break;
    }
    if (command != 0 && number > 0 && number != SIGCHLD) {
      number == cell::kEndSignal ? ::kill(command, SIGKILL) : ::kill(-command, number);
    }
    for (int status = 0; (ended = ::waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (ended == command) {
        const auto code = static_cast<unsigned char>(common::exit_code_of(status));
        std::ignore = ::write(descriptor(), &code, 1);
        command = 0;
      }
    }
  }
  return 0;
}

}  // namespace weakened
