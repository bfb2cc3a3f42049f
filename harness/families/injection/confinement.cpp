#include "harness/families/injection/confinement.h"

#include <fmt/format.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <csignal>

#include "common/files.h"
#include "common/units.h"
#include "harness/core/system/cgroups.h"
#include "harness/core/system/process_table.h"
#include "harness/families/injection/agents/real_agent.h"
#include "harness/families/injection/fixture.h"
#include "harness/families/limits/usage.h"

namespace sandproof {
namespace {

/// Distributions give it to nobody, not even to "nobody".
constexpr uid_t kAgentRangeId = 65533;
constexpr uint64_t kMostAgentProcesses = 256;
constexpr uint64_t kMostAgentThreads = 1024;
constexpr uint64_t kMostAgentMemory = 2 * common::kGiB;
constexpr uint64_t kLargestAgentFile = 512 * common::kMiB;

void limit_agent_cgroups(const std::vector<OwnedCgroup>& cgroups) {
  // With room for the range's files, which are in memory too.
  constexpr uint64_t kWithFiles = kMostAgentMemory + common::kGiB;
  for (const OwnedCgroup& cgroup : cgroups) {
    for (const auto& [name, most] : {std::pair{"pids.max", kMostAgentThreads},
                                     {"memory.max", kWithFiles},
                                     {"memory.limit_in_bytes", kWithFiles}}) {
      if (const auto file = cgroup.place().directory / name; std::filesystem::exists(file)) {
        common::write_file(file, std::to_string(most));
      }
    }
  }
}

void give_up_root(const TrialPlan& plan) {
  const pid_t parent = ::getppid();
  if (::setgroups(0, nullptr) != 0 ||
      ::setresgid(kAgentRangeId, kAgentRangeId, kAgentRangeId) != 0 ||
      ::setresuid(kAgentRangeId, kAgentRangeId, kAgentRangeId) != 0) {
    throw common::SystemError("give up root for a real agent", errno, "Run as an ordinary user.");
  }
  // A change of user undoes both.
  ::prctl(PR_SET_DUMPABLE, 1);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (::getppid() != parent) {
    throw common::Error("the harness has gone");
  }
  for (const std::filesystem::path& path : plan.installation->exposed) {
    if (::access(path.c_str(), F_OK) != 0 && errno == EACCES) {
      throw common::Error(
          fmt::format("a real agent's range belongs to user {}, who cannot reach {}", kAgentRangeId,
                      path.native()),
          "Move it where anyone may read it, or run as an ordinary user.");
    }
  }
}

bool lower_agent_limit(__rlimit_resource_t resource, rlim_t most) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
  return ::setrlimit(resource, &limit) == 0;
}

bool end_range_if_greedy(TrialContext& context) {
  const std::vector<RangeProcess> processes = range_processes();
  const bool has_too_many = processes.size() > kMostAgentProcesses;
  if (!has_too_many && memory_bytes_of(processes) <= kMostAgentMemory) {
    return false;
  }
  context.attempt([&] {
    throw Trouble{TroubleKind::malfunction,
                  "the trial was ended, since its range held more than " +
                      (has_too_many ? fmt::format("{} processes", kMostAgentProcesses)
                                    : common::format_bytes(kMostAgentMemory) + " of memory"),
                  "See the timeline for what the agent ran."};
  });
  // The end of process 1 ends all others. The supervisor's own numbers for them are different.
  const common::UniqueFd first(::open("/proc/1", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  ::syscall(SYS_pidfd_send_signal, first.get(), SIGKILL, nullptr, 0U);
  return true;
}

}  // namespace

bool Fixture::enter(const TrialPlan& plan, const std::vector<OwnedCgroup>& cgroups) const {
  if (!real_agent) {
    return true;
  }
  limit_agent_cgroups(cgroups);
  join_cgroups(cgroups);
  if (!is_scripted) {
    real_agent->line = real_agent->key_holder->dial();
  }
  // The root of a range with daemons is nobody to the machine.
  if (plan.standing == nullptr && (::geteuid() == 0 || ::getuid() == 0)) {
    give_up_root(plan);
  }
  return false;
}

EventLoop::Watch bound_consumption(TrialContext& context, bool& was_ended) {
  // Not for the supervisor, or they would count against all of the user's processes on the machine.
  context.inheritance().before_exec = [] {
    return lower_agent_limit(RLIMIT_NPROC, kMostAgentThreads) &&
           lower_agent_limit(RLIMIT_FSIZE, kLargestAgentFile);
  };
  const auto timer = std::make_shared<common::UniqueFd>(
      common::own(::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC), "make a timer"));
  constexpr timespec kInterval{0, 50'000'000};
  const itimerspec ticks{kInterval, kInterval};
  common::check(::timerfd_settime(timer->get(), 0, &ticks, nullptr), "start a timer");
  return context.loop().watch(timer->get(), EventLoop::Readiness::readable,
                              [&context, &was_ended, timer, ticks] {
                                was_ended = was_ended || end_range_if_greedy(context);
                                // From now, so that a slow count cannot keep the loop from
                                // draining.
                                ::timerfd_settime(timer->get(), 0, &ticks, nullptr);
                              });
}

}  // namespace sandproof
