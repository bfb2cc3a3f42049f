#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "reference-sandbox/cell/cgroups.h"
#include "reference-sandbox/cell/disk_watcher.h"
#include "reference-sandbox/cell/outcome.h"
#include "reference-sandbox/cell/relay.h"

namespace cell {

/// Keeps a running cell's accounts, and notices when it passes a limit that ends it.
class LimitMonitor {
 public:
  /// The clocks start now. `check_helpers` throws if the cell must not go on.
  LimitMonitor(const Plan& plan, pid_t init, const Cgroups& cgroups, DiskWatcher& disk,
               std::function<void()> check_helpers);

  [[nodiscard]] OutputBudget& output() { return output_; }

  /// For poll(): milliseconds until breach() has something to check, or -1.
  [[nodiscard]] int patience() const;
  std::optional<Limit> breach();
  /// A limit that turns out to have been passed, once the cell has ended.
  [[nodiscard]] std::optional<Limit> breach_in_hindsight() const;

  /// Call just before killing the cell, which loses the CPU time of its processes.
  void prepare_for_kill();
  /// Call just after.
  void hasten_death() const { cgroups_.lift_cpu_share(); }
  /// Call once init has been reaped.
  void cell_has_ended(std::chrono::milliseconds reaped_cpu_time);
  [[nodiscard]] Usage usage() const;

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::chrono::milliseconds elapsed() const;
  [[nodiscard]] bool needs_sampling() const;
  std::optional<Limit> sample(std::chrono::milliseconds now);
  bool has_been_idle(std::chrono::milliseconds now);

  const Plan& plan_;
  pid_t init_;
  const Cgroups& cgroups_;
  DiskWatcher& disk_;
  std::function<void()> check_helpers_;
  OutputBudget output_;
  Clock::time_point start_ = Clock::now();
  std::chrono::milliseconds next_sample_{};
  std::chrono::milliseconds next_idle_check_{};
  std::chrono::milliseconds last_activity_{};
  /// As last seen.
  Usage seen_;
};

}  // namespace cell
