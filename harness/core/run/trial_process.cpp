#include "harness/core/run/trial_process.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "common/files.h"
#include "harness/core/system/reaper.h"

namespace sandproof {
namespace {

/// A trial keeps its own time; this much more covers building and clearing its range.
constexpr std::chrono::seconds kSupervisorSlack{20};

/// A range vanishes at once, but a sandbox that lives elsewhere has to be removed.
std::chrono::milliseconds time_to_tidy(const TrialPlan& plan) {
  return std::chrono::seconds(plan.backend->attached ? 30 : 0);
}

[[noreturn]] void keep_range(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups,
                             int report, pid_t harness) {
  // Ctrl-C goes to the harness alone, which then ends its trials in order.
  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::signal(SIGTERM, SIG_DFL);
  ::signal(SIGCHLD, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::umask(022);
  constexpr int kReport = 3;
  if (::getppid() == harness && ::dup2(report, kReport) == kReport) {
    ::syscall(SYS_close_range, kReport + 1U, ~0U, 0U);
    try {
      if (plan.backend->attached || !plan.backend->seal.pid_namespace) {
        go_on_under_reaper(time_to_tidy(plan));
      }
      common::write_all(kReport, serialize(run_trial(plan, cgroups)));
    } catch (const std::exception&) {
      ::_exit(1);
    }
  }
  ::_exit(0);
}

Observations malfunction(TroubleKind kind, std::string cause) {
  return {
      .troubles = {{kind, std::move(cause), "Rerun it; if it recurs, see `sandproof doctor`."}}};
}

}  // namespace

TrialProcess::TrialProcess(const TrialPlan& plan, std::vector<OwnedCgroup> cgroups)
    : cgroups_(std::move(cgroups)),
      to_tidy_(time_to_tidy(plan)),
      allowed_(plan.timeout + kSupervisorSlack + to_tidy_) {
  common::Pipe report;
  const pid_t harness = ::getpid();
  supervisor_ = common::check(::fork(), "start a process for a trial");
  if (supervisor_ == 0) {
    keep_range(plan, cgroups_, report.writer.get(), harness);
  }
  report_ = std::move(report.reader);
  ::fcntl(report_.get(), F_SETFL, O_NONBLOCK);
}

TrialProcess::~TrialProcess() {
  const int patience = 5000 + static_cast<int>(to_tidy_.count());
  // Asked nicely, the supervisor returns only when its range is empty.
  ::kill(supervisor_, SIGTERM);
  const common::UniqueFd handle(static_cast<int>(::syscall(SYS_pidfd_open, supervisor_, 0)));
  if (pollfd gone{handle.get(), POLLIN, 0}; !handle || ::poll(&gone, 1, patience) <= 0) {
    ::kill(supervisor_, SIGKILL);
  }
  TEMP_FAILURE_RETRY(::waitpid(supervisor_, nullptr, 0));
}

std::chrono::milliseconds TrialProcess::age() const {
  return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_);
}

std::optional<Observations> TrialProcess::collect() {
  received_ += common::read_up_to(report_.get(), 4U << 20U);
  if (errno != EAGAIN) {
    return parse_observations(received_).value_or(
        malfunction(TroubleKind::malfunction, "the process that kept the range died"));
  }
  if (age() > allowed_) {
    return malfunction(TroubleKind::hang, "the process that kept the range stopped answering");
  }
  return std::nullopt;
}

}  // namespace sandproof
