#include "harness/core/system/reaper.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/error.h"
#include "harness/core/system/event_loop.h"
#include "harness/core/system/process_table.h"

namespace sandproof {
namespace {

/// Reaps until the supervisor has ended or its time is up. True if it ended in good order.
bool outlast_supervisor(pid_t supervisor, const sigset_t& awaited,
                        std::chrono::milliseconds time_to_tidy) {
  for (auto deadline = Clock::time_point::max(); Clock::now() < deadline;) {
    constexpr timespec kTick{0, 100'000'000};
    if (::sigtimedwait(&awaited, nullptr, &kTick) == SIGTERM) {
      ::kill(supervisor, SIGTERM);
      deadline = std::min(deadline, Clock::now() + time_to_tidy);
    }
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == supervisor) {
        return status == 0;
      }
    }
  }
  return false;
}

/// False once there are no children.
bool reap_the_ended() {
  pid_t ended = 0;
  while ((ended = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) {
  }
  return ended == 0;
}

// Only children are killed: their ids cannot have been reused, and theirs become ours in turn.
void kill_descendants() {
  const std::vector<std::string> self = {std::to_string(::getpid())};
  while (reap_the_ended()) {
    for (const RangeProcess& process : descendants_of(::getpid())) {
      if (process.field("PPid") == self) {
        ::kill(process.pid, SIGKILL);
      }
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void go_on_under_reaper(std::chrono::milliseconds time_to_tidy) {
  sigset_t awaited;
  ::sigemptyset(&awaited);
  ::sigaddset(&awaited, SIGTERM);
  ::sigaddset(&awaited, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &awaited, nullptr);
  common::check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  const pid_t supervisor = common::check(::fork(), "start a trial's supervisor");
  if (supervisor == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGTERM);
    ::sigprocmask(SIG_UNBLOCK, &awaited, nullptr);
    return;
  }
  if (!outlast_supervisor(supervisor, awaited, time_to_tidy)) {
    // What tidies up when its input ends, as a host helper does, gets a moment for that.
    const auto deadline = Clock::now() + time_to_tidy / 10;
    while (reap_the_ended() && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  kill_descendants();
  ::_exit(0);
}

bool part_from_harness(pid_t harness, int kept) {
  // Ctrl-C goes to the harness alone, which then ends its trials in order.
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::signal(SIGTERM, SIG_DFL);
  ::signal(SIGCHLD, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::umask(022);
  return ::getppid() == harness && ::dup2(kept, 3) == 3 &&
         ::syscall(SYS_close_range, 4U, ~0U, 0U) == 0;
}

}  // namespace sandproof
