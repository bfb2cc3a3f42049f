#include "harness/core/run/trial_pool.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>

#include "harness/families/network/authority.h"

namespace sandproof {
namespace {

sigset_t stopping_signals() {
  sigset_t set;
  ::sigemptyset(&set);
  ::sigaddset(&set, SIGINT);
  ::sigaddset(&set, SIGTERM);
  // Under nohup, a hang-up must stay ignored.
  if (struct sigaction hang_up{};
      ::sigaction(SIGHUP, nullptr, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) {
    ::sigaddset(&set, SIGHUP);
  }
  return set;
}

}  // namespace

TrialPool::TrialPool(size_t jobs) : jobs_(jobs) {
  warm_up_openssl();
  const sigset_t set = stopping_signals();
  signals_ = common::own(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "watch for signals");
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  ::signal(SIGCHLD, SIG_DFL);
  cgroups_.emplace();
}

TrialPool::~TrialPool() {
  running_.clear();
  cgroups_.reset();
  const sigset_t set = stopping_signals();
  ::sigprocmask(SIG_UNBLOCK, &set, nullptr);
}

void TrialPool::start(const TrialPlan& plan, Done done) {
  const bool alone = plan.load && plan.load->is_exclusive();
  wait_until_at_most(alone ? 0 : jobs_ - 1);
  using enum RunCgroups::Hierarchies;
  const auto hierarchies = plan.backend->needs_root ? all : limiting;
  running_.emplace_back(plan,
                        plan.backend->attached
                            ? std::vector<OwnedCgroup>()
                            : cgroups_->make_for_range(plan.backend->seal, hierarchies),
                        std::move(done));
  if (alone) {
    finish_all();
  }
}

void TrialPool::finish_all() { wait_until_at_most(0); }

Observations TrialPool::run_alone(const TrialPlan& plan) {
  Observations result;
  finish_all();
  start(plan, [&](Observations observations, auto /*took*/) { result = std::move(observations); });
  finish_all();
  return result;
}

void TrialPool::wait_until_at_most(size_t running) {
  constexpr int kLookForOverdueMilliseconds = 500;
  while (running_.size() > running) {
    std::vector<pollfd> watched{{signals_.get(), POLLIN, 0}};
    for (const Job& job : running_) {
      watched.push_back({job.process.descriptor(), POLLIN, 0});
    }
    ::poll(watched.data(), watched.size(), kLookForOverdueMilliseconds);
    if (signalfd_siginfo received{}; ::read(signals_.get(), &received, sizeof received) > 0) {
      throw Interrupted{static_cast<int>(received.ssi_signo)};
    }
    for (auto job = running_.begin(); job != running_.end();) {
      if (auto observations = job->process.collect()) {
        const Done done = std::move(job->done);
        const auto took = job->process.age();
        job = running_.erase(job);
        done(std::move(*observations), took);
      } else {
        ++job;
      }
    }
  }
}

}  // namespace sandproof
