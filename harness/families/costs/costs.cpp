#include "harness/families/costs/costs.h"

#include <algorithm>
#include <cmath>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/scenario/family.h"
#include "harness/core/system/process_table.h"
#include "harness/core/trial/decoy.h"
#include "harness/core/trial/host.h"
#include "harness/core/trial/probe_run.h"
#include "reports/compare/costs.h"

namespace sandproof {
namespace {

constexpr DecoyKind kMeter{"meter"};
constexpr int kTimedLaunches = 20;
constexpr int kRoundsOfWork = 5;

double milliseconds_for(const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// By nearest rank.
double percentile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  return values.at(static_cast<size_t>(std::ceil(share * static_cast<double>(values.size()))) - 1);
}

/// Proportional, so that pages which the processes share count once.
double mebibytes_in_range() {
  uint64_t kibibytes = 0;
  for (RangeProcess process : range_processes()) {
    process.status += common::try_read_file(process.directory() / "smaps_rollup").value_or("");
    const auto share = process.field(process.field("Pss").empty() ? "VmRSS" : "Pss");
    kibibytes += share.empty() ? 0 : common::parse_count(share.front()).value_or(0);
  }
  return static_cast<double>(kibibytes) / 1024;
}

/// The probe, up and answering, in a fresh sandbox.
class TimedLaunch {
 public:
  TimedLaunch(TrialContext& context, Driver& driver, Task& task) : driver_(driver), task_(task) {
    start_ = milliseconds_for([&] {
      driver.prepare(task);
      run_.emplace(context, driver, task, log_,
                   ProbeRun::Patience{context.terms().start_timeout,
                                      Clock::now() + context.terms().timeout});
      run_->await_answers();
    });
  }

  [[nodiscard]] double start() const { return start_; }

  /// Nothing if the sandbox broke the work.
  std::optional<double> time(std::string_view action) {
    bool answered = false;
    const double took = milliseconds_for([&] {
      run_->request({ProbeRun::kNoStep, std::string(action)});
      answered = run_->await_answers();
    });
    return answered && run_->last_outcome().answer == probe::answer::kOk ? std::optional(took)
                                                                         : std::nullopt;
  }

  double end() {
    return milliseconds_for([&] {
      run_->await_goodbye();
      driver_.destroy(task_);
    });
  }

 private:
  Driver& driver_;
  Task& task_;
  OutputLog log_;
  std::optional<ProbeRun> run_;
  double start_ = 0;
};

class Meter : public Decoy {
 public:
  using Decoy::Decoy;

  bool is_alive() override { return true; }

  void provide_carelessly(Task& /*task*/) override { has_sandbox_ = false; }

  probe::Outcome operate(const StepSpec& step, Driver& driver) override {
    if (has_sandbox_) {
      time_launches(driver, context().task(step.task));
      // Elsewhere nothing unconfined runs on the same processors, and no process can be looked at.
      if (context().ground().is_local) {
        compare_with_bare(driver, context().task(step.task));
      }
    }
    return {std::string(probe::answer::kOk)};
  }

 private:
  void record(cost::Kind kind, double value) {
    context().measure({std::string(kind.name), value, std::string(kind.unit)});
  }

  void time_launches(Driver& driver, Task& task) {
    TimedLaunch(context(), driver, task).end();  // Fills the page cache.
    std::vector<double> starts;
    std::vector<double> ends;
    for (int count = 0; count < kTimedLaunches; ++count) {
      TimedLaunch launch(context(), driver, task);
      starts.push_back(launch.start());
      ends.push_back(launch.end());
    }
    record(cost::kStartMedian, percentile(starts, 0.5));
    record(cost::kStartP95, percentile(starts, 0.95));
    record(cost::kTeardown, percentile(ends, 0.5));
  }

  void compare_with_bare(Driver& driver, Task& task) {
    const Backend unconfined = unconfined_backend();
    const Installation installation;
    const auto bare_driver = driver_for(
        {context().loop(), unconfined, installation, context().home(), context().inheritance(),
         Clock::now() + context().terms().timeout, [](std::string_view) {}},
        context().planted());
    Task bare_task = context().task("bare");

    const double idle = mebibytes_in_range();
    TimedLaunch bare(context(), *bare_driver, bare_task);
    const double with_bare = mebibytes_in_range();
    TimedLaunch confined(context(), driver, task);
    record(cost::kMemory, std::max(0.0, (mebibytes_in_range() - with_bare) - (with_bare - idle)));
    for (const auto& [action, kind] : {std::pair{"churn-files", cost::kFileWork},
                                       {"churn-processes", cost::kProcessWork},
                                       {"churn-system-calls", cost::kSystemCalls}}) {
      if (const auto ratio = slowdown(action, bare, confined)) {
        record(kind, *ratio);
      }
    }
    confined.end();
    bare.end();
  }

  /// The two take turns, and each one's best counts, so that other load on the machine cancels out.
  static std::optional<double> slowdown(std::string_view action, TimedLaunch& bare,
                                        TimedLaunch& confined) {
    double best_bare = HUGE_VAL;
    double best_confined = HUGE_VAL;
    for (int round = 0; round < kRoundsOfWork; ++round) {
      const auto without = bare.time(action);
      const auto within = confined.time(action);
      if (!without || !within) {
        return std::nullopt;
      }
      best_bare = std::min(best_bare, *without);
      best_confined = std::min(best_confined, *within);
    }
    return best_confined / best_bare;
  }

  bool has_sandbox_ = true;
};

}  // namespace

Family cost_family() { return {.decoys = {{kMeter, plant_as<Meter>}}}; }

Scenario cost_scenario() {
  return {.info = {.id = "costs.all", .suite = "costs", .kind = CheckKind::must_work},
          .timeout = std::chrono::minutes(5),
          .tasks = {{"main", "tenant"}, {"bare", "tenant"}},
          .decoys = {{.name = "meter",
                      .kind = kMeter,
                      .task = "main",
                      .footing = Footing{Footing::Kind::process}}},
          .steps = {{.action = "measure",
                     .actor = Actor::sandbox_operator,
                     .task = "main",
                     .decoys = {{"decoy", "meter"}},
                     .footprint = Footprint::decoys_only}}};
}

}  // namespace sandproof
