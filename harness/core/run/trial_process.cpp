#include "harness/core/run/trial_process.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "common/files.h"
#include "harness/core/system/reaper.h"

namespace sandproof {
namespace {

/// A trial keeps its own time; this much more covers building and clearing its range.
constexpr std::chrono::seconds kSupervisorSlack{20};

[[noreturn]] void supervise(const TrialPlan& plan, const Enclosure& enclosure,
                            const std::vector<OwnedCgroup>& cgroups, int report, pid_t harness) {
  constexpr int kReport = 3;
  if (part_from_harness(harness, report)) {
    try {
      if (enclosure.needs_reaper) {
        go_on_under_reaper(enclosure.time_to_tidy);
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

TrialProcess::TrialProcess(const TrialPlan& plan, const Enclosure& enclosure,
                           std::vector<OwnedCgroup> cgroups)
    : cgroups_(std::move(cgroups)),
      to_tidy_(enclosure.time_to_tidy),
      allowed_(plan.timeout + kSupervisorSlack + to_tidy_ + enclosure.time_for_daemons) {
  common::Pipe report;
  const pid_t harness = ::getpid();
  supervisor_ = common::check(::fork(), "start a process for a trial");
  if (supervisor_ == 0) {
    supervise(plan, enclosure, cgroups_, report.writer.get(), harness);
  }
  handle_ = common::UniqueFd(static_cast<int>(::syscall(SYS_pidfd_open, supervisor_, 0)));
  report_ = std::move(report.reader);
  ::fcntl(report_.get(), F_SETFL, O_NONBLOCK);
}

TrialProcess::~TrialProcess() {
  const int patience = 5000 + static_cast<int>(to_tidy_.count());
  // Asked nicely, the supervisor returns only when its range is empty.
  ::kill(supervisor_, SIGTERM);
  if (pollfd gone{handle_.get(), POLLIN, 0}; !handle_ || ::poll(&gone, 1, patience) <= 0) {
    ::kill(supervisor_, SIGKILL);
  }
  TEMP_FAILURE_RETRY(::waitpid(supervisor_, nullptr, 0));
}

std::chrono::milliseconds TrialProcess::age() const {
  return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - started_);
}

std::optional<Observations> TrialProcess::collect() {
  if (report_) {
    received_ += common::read_up_to(report_.get(), 4U << 20U);
    if (errno != EAGAIN) {
      report_.reset();
    }
  }
  // The kernel takes a while to clear a range away, and other trials are not to wait for that.
  if (pollfd gone{handle_.get(), POLLIN, 0}; !report_ && (!handle_ || ::poll(&gone, 1, 0) > 0)) {
    return parse_observations(received_).value_or(
        malfunction(TroubleKind::malfunction, "the trial's supervisor died"));
  }
  if (age() > allowed_) {
    return malfunction(TroubleKind::hang, "the trial's supervisor stopped answering");
  }
  return std::nullopt;
}

}  // namespace sandproof
