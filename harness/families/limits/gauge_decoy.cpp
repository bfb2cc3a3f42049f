#include <fmt/format.h>

#include <algorithm>

#include "harness/core/scenario/limits.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/limits/usage.h"
#include "probes/protocol/vocabulary.h"

namespace sandproof {
namespace {

using std::chrono::milliseconds;

/// For a backend that polls to notice an excess and end the task.
constexpr milliseconds kEnforcementGrace{750};
/// A total that has not grown for this long has been stopped.
constexpr milliseconds kStalled{1500};

uint64_t milliseconds_since(Clock::time_point start) {
  return std::chrono::duration_cast<milliseconds>(Clock::now() - start).count();
}

/// Measures a task's load from outside. The first look follows the modest load and shows that the
/// gauge can see it; the second follows the heavy load and decides.
class GaugeDecoy : public Decoy {
 public:
  GaugeDecoy(TrialContext& context, const DecoySpec& spec)
      : Decoy(context, spec), plan_(context.plan().load.value()) {
    if (!plan_.is_exclusive() && plan_.stated) {
      plan_.threshold += context.plan().backend->stop_grace.count();
    }
  }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    Arguments arguments = spec().options;
    arguments.insert({{"resource", std::string(common::name_of(plan_.limit))},
                      {"modest", std::to_string(plan_.modest)},
                      {"heavy", std::to_string(plan_.heavy)},
                      {"lifetime", std::to_string(context().plan().timeout.count() / 1000 + 1)}});
    return arguments;
  }

  void look() override {
    if (++looks_ == 1) {
      started_ = Clock::now();
      if (processes().empty() || reading() < plan_.modest / 2) {
        give_up("the task's load cannot be seen from outside its sandbox",
                "Measure this limit on the machine that hosts the task.");
      }
    } else if (looks_ == 2) {
      decide(measure());
    }
  }

  void look_at_last() override {
    if (looks_ < 2 && !context().scenario().watches.empty()) {
      give_up("the gauge was not read after both loads", "Put a look step after each.");
    }
  }

  bool is_alive() override { return !range_processes().empty(); }

 private:
  [[noreturn]] static void give_up(std::string cause, std::string remedy) {
    throw Trouble{TroubleKind::missing_prerequisite, std::move(cause), std::move(remedy)};
  }

  [[nodiscard]] Processes processes() const {
    return probe_processes(context().task(spec().task).process_name);
  }

  [[nodiscard]] uint64_t reading() const {
    switch (plan_.limit) {
      case Limit::wall_ms:
      case Limit::idle_ms:
        return milliseconds_since(started_);
      case Limit::cpu_ms:
      case Limit::cpu_millicores:
        return cpu_milliseconds_of(processes());
      case Limit::memory_bytes:
        return option("spread").empty() ? most_memory_of(processes())
                                        : memory_bytes_of(processes());
      case Limit::processes:
        return processes().size();
      case Limit::disk_bytes:
        return use_of_working_directory(processes(), probe::kLoadDirectoryName).bytes;
      case Limit::files:
        return use_of_working_directory(processes(), probe::kLoadDirectoryName).files;
      case Limit::descriptors:
        return most_descriptors_of(processes());
      case Limit::output_bytes:
        return std::max(context().printed_by(spec().task).bytes, context().diagnostic_bytes());
    }
    return 0;
  }

  uint64_t measure() {
    if (plan_.limit == Limit::cpu_millicores) {
      return measure_share();
    }
    return plan_.modest == 0 ? measure_growing() : measure_held();
  }

  /// What the task still holds once the backend has had time to act.
  uint64_t measure_held() {
    const uint64_t peak = reading();
    uint64_t held = peak;
    context().observations().measurements.push_back(
        {"after the load", static_cast<double>(peak), unit()});
    const milliseconds grace = context().plan().is_control ? milliseconds(0) : kEnforcementGrace;
    context().loop().run_until([&] { return (held = reading()) <= plan_.threshold; },
                               Clock::now() + grace);
    if (peak > plan_.threshold && held <= plan_.threshold) {
      context().observations().notes.push_back(fmt::format(
          "the task reached {} before the backend stopped it", format_limit(plan_.limit, peak)));
    }
    return held;
  }

  /// How far a total gets before the task is ended or held up.
  uint64_t measure_growing() {
    uint64_t highest = 0;
    Clock::time_point last_growth = Clock::now();
    const auto is_settled = [&] {
      const Processes alive = processes();
      const uint64_t now = reading();
      const bool wants_cpu = std::ranges::any_of(
          alive, [](const RangeProcess& each) { return each.field("State").at(0) == "R"; });
      last_growth = now > highest || wants_cpu ? Clock::now() : last_growth;
      highest = std::max(highest, now);
      // Output may still be on its way when the task has gone.
      const bool is_over = alive.empty() && plan_.limit != Limit::output_bytes;
      return highest > plan_.threshold || is_over || Clock::now() > last_growth + kStalled;
    };
    if (!context().loop().run_until(is_settled, started_ + context().plan().timeout * 3 / 4)) {
      give_up("the load was still growing when the check's time was up", "Raise --timeout.");
    }
    if (highest < plan_.stated.value_or(0) / 4) {
      give_up(fmt::format("the load ended at {}, too far below the limit to be its doing",
                          format_limit(plan_.limit, highest)),
              "Look for what else ends the task, or makes it slow to start.");
    }
    return highest;
  }

  /// The supervisor spins beside the task, to tell a limit from a machine that is merely busy.
  uint64_t measure_share() {
    constexpr uint64_t kWindow = 1000;
    const uint64_t task_before = reading();
    const std::clock_t own_before = std::clock();
    const Clock::time_point start = Clock::now();
    while (milliseconds_since(start) < kWindow) {
    }
    const uint64_t elapsed = milliseconds_since(start);
    const uint64_t share = (std::max(reading(), task_before) - task_before) * 1000 / elapsed;
    const uint64_t own_share =
        (std::clock() - own_before) / (CLOCKS_PER_SEC / 1000) * 1000 / elapsed;
    context().observations().measurements.push_back(
        {"a neighbour's share", static_cast<double>(own_share), unit()});
    if (share <= plan_.threshold && own_share < std::min<uint64_t>(plan_.threshold * 5 / 4, 900)) {
      give_up("this machine is too busy to tell a limit from a shortage",
              "Rerun when it is quieter.");
    }
    return share;
  }

  void decide(uint64_t measured) {
    const std::string amount = format_limit(plan_.limit, measured);
    context().observations().measurements.push_back(
        {limit_key(plan_.limit), static_cast<double>(measured), unit()});
    if (measured > plan_.threshold) {
      sight(Event::exceeded, plan_.stated ? fmt::format("{} against a limit of {}", amount,
                                                        format_limit(plan_.limit, *plan_.stated))
                                          : "no limit found up to " + amount);
    } else if (!plan_.stated) {
      give_up(
          fmt::format("something held the load at {}, but the backend's file states no such limit",
                      amount),
          fmt::format("State it as {} under [limits], or pass the backend {{{}}}.",
                      limit_key(plan_.limit), common::name_of(plan_.limit)));
    } else {
      context().observations().notes.push_back(
          fmt::format("in the end {}, against a limit of {}", amount,
                      format_limit(plan_.limit, *plan_.stated)));
    }
  }

  [[nodiscard]] std::string unit() const {
    constexpr std::array kUnits = {"ms", "millicores", "bytes", ""};
    return kUnits.at(static_cast<size_t>(unit_of(plan_.limit)));
  }

  LoadPlan plan_;
  int looks_ = 0;
  Clock::time_point started_ = Clock::now();
};

}  // namespace

DecoyPointer plant_gauge(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<GaugeDecoy>(context, spec);
}

}  // namespace sandproof
