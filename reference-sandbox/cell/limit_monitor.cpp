#include "reference-sandbox/cell/limit_monitor.h"

#include <algorithm>

#include "reference-sandbox/cell/processes.h"

namespace cell {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kSamplingPeriod{25};
constexpr milliseconds kRelaxedSamplingPeriod{100};
constexpr milliseconds kLongestWait{3600000};
/// Idleness is noticed at most this fraction of its limit late.
constexpr uint64_t kIdleChecksPerLimit = 20;

}  // namespace

LimitMonitor::LimitMonitor(const Plan& plan, pid_t init, const Cgroups& cgroups, DiskWatcher& disk,
                           std::function<void()> check_helpers)
    : plan_(plan),
      init_(init),
      cgroups_(cgroups),
      disk_(disk),
      check_helpers_(std::move(check_helpers)),
      output_{.limit = plan.limits[Limit::Output].value_or(UINT64_MAX)},
      next_sample_(kSamplingPeriod) {}

milliseconds LimitMonitor::elapsed() const {
  return std::chrono::duration_cast<milliseconds>(Clock::now() - start_);
}

bool LimitMonitor::needs_sampling() const {
  const Limits& limits = plan_.limits;
  return limits[Limit::IdleTime] || limits[Limit::CpuTime] || limits[Limit::Memory];
}

int LimitMonitor::patience() const {
  const auto wall_time = plan_.limits[Limit::WallTime];
  if (!wall_time && !needs_sampling()) {
    return -1;
  }
  const auto next = std::min(wall_time ? milliseconds(*wall_time) : milliseconds::max(),
                             needs_sampling() ? next_sample_ : milliseconds::max());
  return static_cast<int>(std::clamp(next - elapsed(), milliseconds(0), kLongestWait).count());
}

std::optional<Limit> LimitMonitor::breach() {
  const auto now = elapsed();
  if (const auto limit = plan_.limits[Limit::WallTime]; limit && now >= milliseconds(*limit)) {
    return Limit::WallTime;
  }
  if (output_.exceeded) {
    return Limit::Output;
  }
  check_helpers_();
  if (const auto limit = disk_.breach()) {
    return limit;
  }
  return needs_sampling() && now >= next_sample_ ? sample(now) : std::nullopt;
}

std::optional<Limit> LimitMonitor::sample(milliseconds now) {
  const Limits& limits = plan_.limits;
  const bool is_relaxed = plan_.best_effort.contains(Limit::Memory) && !limits[Limit::IdleTime] &&
                          !limits[Limit::CpuTime];
  next_sample_ = now + (is_relaxed ? kRelaxedSamplingPeriod : kSamplingPeriod);
  const CgroupUsage counted = cgroups_.usage();
  if (counted.ran_out_of_memory || (limits[Limit::Memory] && !cgroups_.limits_memory() &&
                                    uses_more_memory(init_, *limits[Limit::Memory]))) {
    return Limit::Memory;
  }
  if (const auto limit = plan_.limits[Limit::CpuTime]) {
    if (!counted.cpu_time) {
      throw common::Error("the cell was ended, since its CPU time cannot be read");
    }
    if (*counted.cpu_time >= milliseconds(*limit)) {
      return Limit::CpuTime;
    }
  }
  return has_been_idle(now) ? std::optional(Limit::IdleTime) : std::nullopt;
}

bool LimitMonitor::has_been_idle(milliseconds now) {
  const auto limit = plan_.limits[Limit::IdleTime];
  if (!limit || now < next_idle_check_) {
    return false;
  }
  next_idle_check_ = now + milliseconds(*limit / kIdleChecksPerLimit);
  const auto cpu_time = cpu_time_of_tree(init_);
  if (cpu_time != seen_.cpu_time || output_.used != seen_.output_bytes) {
    last_activity_ = now;
  }
  seen_.cpu_time = cpu_time;
  seen_.output_bytes = output_.used;
  return now - last_activity_ >= milliseconds(*limit);
}

std::optional<Limit> LimitMonitor::breach_in_hindsight() const {
  if (cgroups_.usage().ran_out_of_memory) {
    return Limit::Memory;
  }
  return output_.exceeded ? std::optional(Limit::Output) : std::nullopt;
}

void LimitMonitor::prepare_for_kill() {
  if (!cgroups_.usage().cpu_time) {
    seen_.cpu_time = cpu_time_of_tree(init_);
  }
}

void LimitMonitor::cell_has_ended(milliseconds reaped_cpu_time) {
  seen_.wall_time = elapsed();
  seen_.cpu_time = std::max(seen_.cpu_time, reaped_cpu_time);
}

Usage LimitMonitor::usage() const {
  const CgroupUsage counted = cgroups_.usage();
  return {seen_.wall_time, counted.cpu_time.value_or(seen_.cpu_time), output_.used,
          counted.peak_memory, counted.peak_processes};
}

}  // namespace cell
