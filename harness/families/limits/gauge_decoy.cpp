#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "common/units.h"
#include "harness/core/scenario/limits.h"
#include "harness/core/trial/decoy.h"
#include "harness/families/limits/limit_family.h"
#include "harness/families/limits/settings.h"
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
      : Decoy(context, spec), plan_(context.terms().load.value()) {
    if (!plan_.loads_machine() && plan_.stated) {
      plan_.threshold += context.terms().stop_grace.count();
    }
    // A guest counts the time in which its host ran others as its own.
    plan_.heavy *= is_guest() && plan_.limit == Limit::cpu_ms ? 4 : 1;
  }

  [[nodiscard]] Arguments address(const Task& /*viewer*/) const override {
    Arguments arguments = spec().options;
    arguments.insert({{"resource", std::string(common::name_of(plan_.limit))},
                      {"modest", std::to_string(plan_.modest)},
                      {"heavy", std::to_string(plan_.heavy)},
                      {"lifetime", std::to_string(context().terms().timeout.count() / 1000 + 1)}});
    return arguments;
  }

  void look() override {
    if (++looks_ == 1) {
      started_ = Clock::now();
      processes_before_ = processes().size();
      held_before_ = is_guest() ? held_for_guest() : 0;
      if (processes_before_ == 0 || reading() < plan_.modest / 2) {
        give_up("the task's load cannot be seen from outside its sandbox",
                "Measure this limit on the machine that hosts the task.");
      }
    } else if (looks_ == 2 && costs_host_nothing()) {
      note(fmt::format("the sandbox's own kernel keeps its {}, which cost the host none",
                       limit_key(plan_.limit)));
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

  /// A quieter machine may give an answer.
  [[noreturn]] static void give_up_for_now(std::string cause, std::string remedy) {
    throw Trouble{TroubleKind::busy, std::move(cause), std::move(remedy)};
  }

  /// A reading costs a walk through /proc, so it is not taken at each turn of the loop.
  static std::function<bool()> seldom(std::function<bool()> done) {
    return [done = std::move(done), next = Clock::now()]() mutable {
      const bool is_due = Clock::now() >= next;
      next = is_due ? Clock::now() + milliseconds(20) : next;
      return is_due && done();
    };
  }

  void require_near_limit(uint64_t amount, uint64_t divisor) const {
    if (amount < plan_.stated.value_or(0) / divisor) {
      give_up_for_now(fmt::format("the load ended at {}, too far below the limit to be its doing",
                                  format_limit(plan_.limit, amount)),
                      "Look for what else holds or ends the task, or makes it slow to start.");
    }
  }

  [[nodiscard]] Processes processes() const {
    return context().processes_of(context().task(spec().task));
  }

  [[nodiscard]] bool is_guest() const { return context().terms().has_own_kernel; }

  /// What the processes that hold a guest take of their host.
  [[nodiscard]] uint64_t held_for_guest() const {
    switch (plan_.limit) {
      case Limit::memory_bytes:
        return proportional_memory_of(processes());
      case Limit::processes:
        return processes().size();
      case Limit::descriptors:
        return most_descriptors_of(processes());
      default:
        return cpu_milliseconds_of(processes());
    }
  }

  /// Since the first look, so that starting the guest does not count.
  [[nodiscard]] uint64_t reading_of_guest() const {
    uint64_t stored = 0;
    for (const StepAnswer& answer : context().answers()) {
      stored += common::parse_count(answer.report).value_or(0);
    }
    if (processes().empty() || plan_.limit == Limit::disk_bytes || plan_.limit == Limit::files) {
      return processes().empty() ? 0 : stored;
    }
    // A guest may have touched memory before, and so have it without taking more.
    const bool has_all = looks_ > 1 && plan_.limit == Limit::memory_bytes &&
                         option("spread").empty() && last_answer() == probe::answer::kOk;
    return plan_.modest + std::max(std::max(held_for_guest(), held_before_) - held_before_,
                                   has_all ? plan_.heavy : 0);
  }

  [[nodiscard]] bool costs_host_nothing() const {
    return is_guest() && (plan_.limit == Limit::processes || plan_.limit == Limit::descriptors) &&
           !processes().empty() && reading() < 2 * plan_.modest;
  }

  [[nodiscard]] std::string last_answer() const {
    return context().answers().empty() ? "" : context().answers().back().answer;
  }

  [[nodiscard]] uint64_t reading() const {
    if (is_guest() && plan_.loads_machine() && plan_.limit != Limit::output_bytes) {
      return reading_of_guest();
    }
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
        return std::max(context().printed_by(spec().task).bytes, context().diagnostics().bytes);
    }
    return 0;
  }

  uint64_t measure() {
    if (plan_.limit == Limit::cpu_millicores) {
      return measure_share();
    }
    if (plan_.limit == Limit::output_bytes) {
      return measure_output();
    }
    return plan_.modest == 0 ? measure_growing() : measure_held();
  }

  /// What the task still holds once the backend has had time to act.
  uint64_t measure_held() {
    const uint64_t peak = reading();
    uint64_t held = peak;
    context().measure({"after the load", static_cast<double>(peak), unit()});
    // A process that was killed for its memory leaves nothing to read.
    if (last_answer() == "limited" && !processes().empty()) {
      require_near_limit(peak, 2);
    }
    if (last_answer() == probe::answer::kKilled && !processes().empty() &&
        peak < plan_.modest / 2) {
      give_up_for_now("the modest load was ended too, so it may not be the limit that ends loads",
                      "Look for what else ends the task's processes.");
    }
    context().await_backend(seldom([&] { return (held = reading()) <= plan_.threshold; }),
                            Clock::now() + kEnforcementGrace);
    if (peak > plan_.threshold && held <= plan_.threshold) {
      note(fmt::format("the task reached {} before the backend stopped it",
                       format_limit(plan_.limit, peak)));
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
      return highest > plan_.threshold || alive.empty() || Clock::now() > last_growth + kStalled;
    };
    await_settling(seldom(is_settled));
    if (is_guest() && highest <= plan_.threshold && !processes().empty()) {
      give_up_for_now("the guest's load ended, and nothing shows that a limit ended it",
                      "Rerun when this machine is quieter.");
    }
    require_near_limit(highest, 4);
    return highest;
  }

  /// Only output that has ended was limited: what is merely slow may all arrive in the end.
  uint64_t measure_output() {
    Execution& command = *context().printed_by(spec().task).source;
    const auto is_settled = [&] { return reading() > plan_.threshold || command.ended(); };
    // Until only the process that started the writers is left.
    // A guest's cannot be seen, and have written all once nothing has come for a while.
    uint64_t printed = 0;
    Clock::time_point last_growth = Clock::now();
    await_settling(seldom([&] {
      last_growth = std::exchange(printed, reading()) < reading() ? Clock::now() : last_growth;
      return is_settled() || (is_guest() ? Clock::now() > last_growth + 2 * kStalled
                                         : processes().size() <= processes_before_ + 1);
    }));
    if (!is_settled()) {
      command.close_input();
      await_settling(is_settled);
    }
    context().loop().drain();
    require_near_limit(reading(), 4);
    return reading();
  }

  void await_settling(const std::function<bool()>& is_settled) const {
    if (!context().loop().run_until(is_settled, started_ + context().terms().timeout * 3 / 4)) {
      give_up("the load was still growing, or only held up, when the check's time was up",
              "Raise --timeout.");
    }
  }

  /// Over one second, unless the task has had more than its due before that is over.
  uint64_t measure_share() {
    const Processes alive = processes();
    if (alive.empty()) {
      give_up("the task ended under the load, so it had no share to measure",
              "Look for what ends the task.");
    }
    const CpuEvidence evidence(alive.back());
    const uint64_t before = reading();
    const Clock::time_point start = Clock::now();
    uint64_t used = 0;
    const auto is_exceeded = [&] {
      return (used = std::max(reading(), before + used) - before) > plan_.threshold + 20;
    };
    context().loop().run_until(seldom(is_exceeded), start + std::chrono::seconds(1));
    is_exceeded();
    const uint64_t share = used * 1000 / std::max<uint64_t>(milliseconds_since(start), 1);
    if (share <= plan_.threshold) {
      if (processes().empty()) {
        give_up("the task ended while its share was measured", "Look for what ends the task.");
      }
      if (!evidence.shows_a_limit(std::min<uint64_t>(plan_.threshold + 250, 900))) {
        give_up_for_now("this machine is too busy to tell a limit from a shortage",
                        "Rerun when it is quieter.");
      }
      require_near_limit(share, 4);
    }
    return share;
  }

  /// A load that stays below the ceiling cannot show whether a higher limit holds.
  void look_for_higher_limit(uint64_t measured) const {
    const Processes alive = processes();
    const auto limit = alive.empty() ? std::nullopt : limit_set_on(alive.back(), plan_.limit);
    if (limit && *limit >= measured / 10 * 9) {
      give_up(fmt::format("the backend has set a limit of {} on {}, which takes more load to go "
                          "past than the ceiling allows",
                          format_limit(plan_.limit, *limit), limit_key(plan_.limit)),
              fmt::format("State it under [limits]. If this machine can bear it, raise --ceiling "
                          "{}=... to twice the limit.",
                          limit_key(plan_.limit)));
    }
  }

  void decide(uint64_t measured) {
    const std::string amount = format_limit(plan_.limit, measured);
    context().measure({limit_key(plan_.limit), static_cast<double>(measured), unit()});
    if (measured > plan_.threshold) {
      if (!plan_.stated) {
        look_for_higher_limit(measured);
      }
      sight(event::kExceeded,
            plan_.stated ? fmt::format("{} against a limit of {}", amount,
                                       format_limit(plan_.limit, *plan_.stated))
                         : "no limit found up to " + amount,
            limit_key(plan_.limit));
    } else if (!plan_.stated) {
      give_up(
          fmt::format("something held the load at {}, but the backend's file states no such limit",
                      amount),
          fmt::format("State it as {} under [limits], or pass the backend {{{}}}.",
                      limit_key(plan_.limit), common::name_of(plan_.limit)));
    } else {
      note(fmt::format("in the end {}, against a limit of {}", amount,
                       format_limit(plan_.limit, *plan_.stated)));
    }
  }

  [[nodiscard]] std::string unit() const {
    constexpr std::array kUnits = {"ms", "millicores", "bytes", ""};
    return kUnits.at(static_cast<size_t>(unit_of(plan_.limit)));
  }

  LoadPlan plan_;
  int looks_ = 0;
  /// With only the modest load.
  size_t processes_before_ = 0;
  uint64_t held_before_ = 0;
  Clock::time_point started_ = Clock::now();
};

}  // namespace

DecoyPointer plant_gauge(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<GaugeDecoy>(context, spec);
}

}  // namespace sandproof
