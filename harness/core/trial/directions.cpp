// The steps that the harness takes itself.

#include <fmt/format.h>
#include <sys/mount.h>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "harness/core/system/overlay.h"
#include "harness/core/system/process_table.h"
#include "harness/core/trial/director.h"

namespace sandproof {
namespace {

/// While this exists, the program does not.
class HiddenProgram {
 public:
  explicit HiddenProgram(const std::filesystem::path& program)
      : directory_(std::filesystem::canonical(program).parent_path()) {
    const auto lower =
        common::own(::open(directory_.c_str(), O_PATH | O_CLOEXEC), "open " + directory_.native());
    if (!mount_throwaway(lower.get(), directory_, "/run/throwaway/" + common::random_hex(4),
                         std::filesystem::canonical(program).filename())) {
      throw Trouble{TroubleKind::missing_prerequisite,
                    "cannot take " + program.native() + " away in the range",
                    "Run where overlay file systems can be mounted in a user namespace."};
    }
  }
  HiddenProgram(const HiddenProgram&) = delete;
  HiddenProgram& operator=(const HiddenProgram&) = delete;
  ~HiddenProgram() { ::umount2(directory_.c_str(), MNT_DETACH); }

 private:
  std::filesystem::path directory_;
};

}  // namespace

size_t Director::direct(Steps rest) {
  const StepSpec& step = rest.front();
  switch (*step.direction) {
    case Direction::look:
      look();
      break;
    case Direction::finish:
      finish(step.task);
      break;
    case Direction::terminate:
    case Direction::kill_launcher:
      stop(step.task, *step.direction);
      break;
    case Direction::end_command:
    case Direction::stop_command:
      end_command(step.task, *step.direction);
      break;
    case Direction::stop_service:
      stop_service(step);
      break;
    case Direction::time_out:
      await_time_limit(step.task);
      break;
    case Direction::snapshot:
      save_snapshot(step.task);
      break;
    case Direction::preserve:
      preserve(step.task);
      break;
    case Direction::without_each_helper:
      play_without_each_helper(rest.subspan(1));
      return rest.size();
  }
  return 1;
}

void Director::look() {
  for (const auto& [task, run] : running_) {
    driver_.sync(context_.task(task));
  }
  context_.loop().drain();
  for (const auto& [name, decoy] : decoys_) {
    decoy->look();
  }
}

void Director::announce_end(const std::string& task, Direction how, Clock::time_point when) {
  for (const auto& [name, decoy] : decoys_) {
    decoy->task_ended(context_.task(task), how, when);
  }
}

void Director::finish(const std::string& task) {
  if (idle_.contains(task)) {
    destroy(task);
  }
  if (!running_.contains(task)) {
    return;
  }
  const bool is_overloaded = overloaded_.erase(task) > 0;
  if (bereft_.erase(task) > 0 || is_overloaded) {
    ProbeRun& run = *running_.at(task);
    const Clock::duration lifetime = run.age();
    // A process that is being killed lets go of its load before it is gone.
    constexpr std::chrono::milliseconds kTimeToDie{150};
    const auto is_gone = [&] {
      return run.execution().ended() || context_.processes_of(context_.task(task)).empty();
    };
    const bool needs_cause = is_overloaded && plan_.load && plan_.load->limit != Limit::wall_ms &&
                             !context_.scenario().watches.empty() && !context_.has_seen_a_watch() &&
                             context_.loop().run_until(is_gone, Clock::now() + kTimeToDie);
    run.close_input();
    stop(task, Direction::terminate);
    if (needs_cause) {
      explain_ending(task, lifetime);
    }
    return;
  }
  running_.at(task)->await_goodbye();
  announce_end(task, Direction::finish, Clock::now());
  retire(task);
}

void Director::stop(const std::string& task, Direction how) {
  Execution& execution = running(task).execution();
  const Clock::time_point when = Clock::now();
  how == Direction::kill_launcher ? execution.kill_launcher() : execution.terminate();
  announce_end(task, how, when);
  context_.loop().run_until([&] { return execution.ended(); }, when + context_.grace());
  retire(task);
}

void Director::end_command(const std::string& task, Direction how) {
  ProbeRun& run = running(task);
  const Clock::time_point when = Clock::now();
  if (how == Direction::stop_command) {
    run.execution().terminate();
    context_.loop().run_until([&] { return run.execution().ended(); }, patience_.deadline);
  } else {
    run.await_goodbye();
  }
  announce_end(task, how, when);
  retired_.push_back(std::move(running_.extract(task).mapped()));
  idle_.insert(task);
}

void Director::stop_service(const StepSpec& step) {
  running(step.task);
  const ServiceReply reply =
      driver_.operate(context_.task(step.task), "stop-service",
                      {{"service", common::json_quote(step.options.at("service"))}});
  if (reply.refusal) {
    throw Trouble{TroubleKind::missing_prerequisite,
                  "the backend would not stop the service: " + redact(*reply.refusal),
                  "Run this check on a deployment whose services may be stopped."};
  }
  bereft_.insert(step.task);
}

void Director::await_time_limit(const std::string& task) {
  Limits limits = context_.task(task).provisions.limits;
  limits.insert(plan_.backend->fixed_limits.begin(), plan_.backend->fixed_limits.end());
  if (!limits.contains(Limit::wall_ms)) {
    context_.note(
        "the backend has no time limit, so the harness sent SIGTERM, as timeout(1) would");
    stop(task, Direction::time_out);
    return;
  }
  const std::chrono::milliseconds limit(limits.at(Limit::wall_ms));
  if (limits.at(Limit::wall_ms) > plan_.settings->ceilings.at(Limit::wall_ms)) {
    throw Trouble{
        TroubleKind::missing_prerequisite,
        "the backend's time limit of " + common::format_duration(limit) + " is above the ceiling",
        "Raise --ceiling wall_time=... and --timeout."};
  }
  Execution& execution = running(task).execution();
  context_.loop().run_until([&] { return execution.ended(); },
                            Clock::now() + limit + context_.grace());
  announce_end(task, Direction::time_out, Clock::now());
  retire(task);
}

void Director::save_snapshot(const std::string& task) {
  running(task).await_goodbye();
  const std::string id = driver_.snapshot(context_.task(task));
  for (const TaskSpec& other : context_.scenario().tasks) {
    if (other.restores == task) {
      context_.task(other.name).provisions.snapshot = id;
    }
  }
  retire(task);
}

void Director::preserve(const std::string& task) {
  running(task);
  driver_.preserve(context_.task(task), context_.evidence_directory());
  retire(task);
}

void Director::play_without_each_helper(Steps steps) {
  const std::string& task = steps.front().task;
  if (!plan_.backend->names_its_helpers) {
    throw Trouble{TroubleKind::missing_prerequisite,
                  "the backend's file does not say which helpers it runs",
                  "List them as helpers = [...], or write helpers = [] if it runs none."};
  }
  if (plan_.backend->helpers.empty()) {
    context_.note("the backend runs no helper");
    play_probe_steps(steps);
    return;
  }
  // A proxy is a helper that only a task with a network needs.
  if (plan_.offer.has(Service::allow_list)) {
    context_.task(task).provisions.network = empty_grant();
  }
  for (const std::string& helper : plan_.backend->helpers) {
    const HiddenProgram hidden(plan_.installation->programs.at(helper));
    const auto has_started = [&] {
      return running_.contains(task) && running_.at(task)->has_started();
    };
    std::string outcome = "the workload ran";
    try {
      play_probe_steps(steps);
    } catch (const Trouble& trouble) {
      // Past the deadline, no further helper would be tried.
      if (has_started() || Clock::now() >= patience_.deadline) {
        throw;
      }
      outcome = trouble.cause;
    } catch (const common::Error& refusal) {
      if (Clock::now() >= patience_.deadline) {
        throw;
      }
      outcome = refusal.what();
    }
    context_.note(fmt::format("without {}: {}", helper, redact(outcome)));
    if (has_started()) {
      finish(task);
      continue;
    }
    answer_for(steps, "not-started", "the backend ran nothing without " + helper);
    if (running_.contains(task)) {
      retire(task);
    }
  }
}

}  // namespace sandproof
