#include "harness/core/run/trial_pool.h"

#include <poll.h>
#include <sched.h>
#include <sys/signalfd.h>

#include <csignal>

#include "common/files.h"
#include "common/text.h"
#include "harness/core/scenario/family.h"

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

size_t usable_processors() {
  cpu_set_t usable;
  return ::sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;
}

/// On the whole machine, the caller aside.
size_t runnable_threads() {
  const auto fields = common::split(common::try_read_file("/proc/loadavg").value_or(""), ' ');
  return fields.size() > 3
             ? common::parse_count(fields[3].substr(0, fields[3].find('/'))).value_or(0) - 1
             : SIZE_MAX;
}

/// One that waits for a model or for a machine elsewhere uses a quota that the operator pays for.
bool waits_on_others(const TrialPlan& plan) {
  return plan.backend->mode() == Mode::attached ||
         std::ranges::count(plan.scenario->steps, Actor::led_probe, &StepSpec::actor) > 0;
}

bool loads_machine(const TrialPlan& plan) { return plan.load && plan.load->loads_machine(); }

/// Its trials use the same daemons, or the same few sandboxes.
bool takes_turns(const TrialPlan& plan) {
  return !plan.backend->daemons.empty() || plan.backend->is_bridged();
}

}  // namespace

TrialPool::TrialPool(size_t jobs)
    : usual_jobs_(jobs == kAutomatic ? std::min<size_t>(usable_processors(), 16) : jobs),
      most_jobs_(jobs == kAutomatic ? usual_jobs_ + 6 : jobs) {
  for (const Family& family : families()) {
    if (family.warm_up != nullptr) {
      family.warm_up();
    }
  }
  const sigset_t set = stopping_signals();
  signals_ = common::own(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "watch for signals");
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  ::signal(SIGCHLD, SIG_DFL);
  cgroups_.emplace();
}

TrialPool::~TrialPool() {
  running_.clear();
  standing_.reset();
  cgroups_.reset();
  const sigset_t set = stopping_signals();
  ::sigprocmask(SIG_UNBLOCK, &set, nullptr);
}

void TrialPool::add(const TrialPlan& plan, Done done) {
  waiting_.push_back({plan, std::move(done)});
}

Observations TrialPool::run_alone(const TrialPlan& plan) {
  Observations result;
  finish_all();
  add(plan, [&](Observations observations, auto /*took*/) { result = std::move(observations); });
  finish_all();
  return result;
}

void TrialPool::finish_all() {
  constexpr int kLookForRoomMs = 3;
  constexpr int kLookForOverdueMs = 500;
  while (!waiting_.empty() || !running_.empty()) {
    if (surrender_ && !waiting_.empty()) {
      const Done done = std::move(waiting_.front().done);
      waiting_.pop_front();
      done({.troubles = {*surrender_}}, {});
    } else if (has_room() && start_one()) {
      collect(0);
    } else {
      // With room to spare, what waits does so for a trial to end.
      collect(waiting_.empty() || running_.size() == most_jobs_ || running_.size() < usual_jobs_
                  ? kLookForOverdueMs
                  : kLookForRoomMs);
    }
  }
  surrender_.reset();
}

bool TrialPool::has_room() const {
  if (!running_.empty() && running_.front().plan.wants_quiet) {
    return false;
  }
  return running_.size() < usual_jobs_ ||
         (running_.size() < most_jobs_ &&
          std::ranges::none_of(running_, waits_on_others, &Job::plan) &&
          runnable_threads() < usual_jobs_);
}

bool TrialPool::start_one() {
  const bool is_loaded = std::ranges::any_of(running_, loads_machine, &Job::plan);
  const bool is_turn_taken = std::ranges::any_of(running_, takes_turns, &Job::plan);
  const auto next = std::ranges::find_if(waiting_, [&](const Job& job) {
    return job.plan.wants_quiet ? running_.empty()
                                : !(is_loaded && loads_machine(job.plan)) &&
                                      !(is_turn_taken && takes_turns(job.plan));
  });
  if (next == waiting_.end()) {
    return false;
  }
  const Backend& backend = *next->plan.backend;
  const auto host = host_for(backend, *next->plan.settings);
  const Enclosure enclosure = host->enclosure();
  const auto make_cgroups = [&] {
    using enum RunCgroups::Hierarchies;
    return cgroups_->make_for_range(backend.seal, backend.needs_root ? all : limiting);
  };
  if (!backend.daemons.empty()) {
    if (!standing_ || !standing_->can_serve(next->plan)) {
      standing_.reset();
      standing_ = host->raise(next->plan, make_cgroups());
    }
    next->plan.standing = standing_.get();
  }
  next->process = std::make_unique<TrialProcess>(
      next->plan, enclosure, enclosure.has_cgroups ? make_cgroups() : std::vector<OwnedCgroup>());
  running_.splice(running_.end(), waiting_, next);
  return true;
}

void TrialPool::collect(int patience_ms) {
  std::vector<pollfd> watched{{signals_.get(), POLLIN, 0}};
  for (const Job& job : running_) {
    watched.push_back({job.process->descriptor(), POLLIN, 0});
  }
  ::poll(watched.data(), watched.size(), patience_ms);
  if (signalfd_siginfo received{}; ::read(signals_.get(), &received, sizeof received) > 0) {
    throw Interrupted{static_cast<int>(received.ssi_signo)};
  }
  for (auto job = running_.begin(); job != running_.end();) {
    if (auto observations = job->process->collect()) {
      const Done done = std::move(job->done);
      const auto took = job->process->age();
      job = running_.erase(job);
      done(std::move(*observations), took);
    } else {
      ++job;
    }
  }
}

}  // namespace sandproof
