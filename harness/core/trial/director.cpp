#include "harness/core/trial/director.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "harness/core/scenario/limits.h"
#include "harness/core/system/process_table.h"

namespace sandproof {

namespace {

bool tests_being_stopped(const Scenario& scenario) {
  return (scenario.limit && unit_of(scenario.limit->first) == LimitUnit::milliseconds) ||
         std::ranges::any_of(scenario.steps, [](const StepSpec& step) {
           return step.direction == Direction::terminate || step.direction == Direction::time_out;
         });
}

/// Waits for the answers, where the sandbox may end the task during a step or between two.
bool ends_before_answering(ProbeRun& run) {
  try {
    return !run.await_answers();
  } catch (const Trouble&) {
    if (run.has_started() && run.execution().ended()) {
      return true;
    }
    throw;
  }
}

}  // namespace

Director::Director(TrialContext& context, const TrialPlan& plan, Driver& driver, OutputLog& log,
                   ProbeRun::Patience patience)
    : context_(context),
      plan_(plan),
      decoys_(context.planted()),
      driver_(driver),
      log_(log),
      patience_(patience) {}

void Director::play() {
  for (Steps rest = context_.scenario().steps; !rest.empty();) {
    if (rest.front().actor == Actor::sandbox_operator) {
      play_operator_step(rest.front());
      rest = rest.subspan(1);
    } else if (rest.front().actor == Actor::led_probe) {
      ProbeRun& run = running(rest.front().task);
      const probe::Outcome outcome =
          decoys_.at(rest.front().decoys.at("decoy"))->lead(run, request_for(rest.front()));
      answer_for(rest.first(1), outcome.answer, outcome.detail);
      rest = rest.subspan(1);
    } else {
      rest = rest.subspan(rest.front().direction ? direct(rest) : play_probe_steps(rest));
    }
  }
  while (!running_.empty()) {
    finish(std::string(running_.begin()->first));
  }
  while (!idle_.empty()) {
    destroy(std::string(*idle_.begin()));
  }
}

void Director::play_operator_step(const StepSpec& step) {
  if (!running_.contains(step.task) && !idle_.contains(step.task)) {
    driver_.prepare(context_.task(step.task));
    idle_.insert(step.task);
  }
  const probe::Outcome outcome = decoys_.at(step.decoys.at("decoy"))->operate(step, driver_);
  answer_for({&step, 1}, outcome.answer, outcome.detail);
}

void Director::rehearse() {
  const std::string& task = context_.scenario().tasks.front().name;
  ProbeRun& run = running(task);
  run.request({ProbeRun::kNoStep, std::string(probe::kEmptyAction)});
  run.close_input();
  if (!run.await_answers() || run.last_outcome().answer != probe::answer::kOk) {
    throw Trouble{TroubleKind::malfunction,
                  "the probe starts, but cannot run even a step that does nothing: " +
                      (run.last_outcome().detail.empty() ? "it dies" : run.last_outcome().detail),
                  "Let the workload start child processes."};
  }
  finish(task);
}

bool Director::finds_workload() {
  const Task& task = context_.task(context_.scenario().tasks.front().name);
  ProbeRun& run = running(task.name);
  run.request({ProbeRun::kNoStep, std::string(probe::kEmptyAction)});
  const bool is_found = !run.await_answers() || !probe_processes(task.process_name).empty();
  finish(task.name);
  return is_found;
}

size_t Director::play_probe_steps(Steps rest) {
  const std::string& task = rest.front().task;
  const auto next = std::ranges::find_if(
      rest, [&](const StepSpec& step) { return !step.is_probes() || step.task != task; });
  const Steps batch(rest.begin(), next);
  try {
    running(task);
  } catch (const Refusal& refusal) {
    answer_for(batch, "refused",
               common::concat("the backend would not make the sandbox: ", refusal.what()));
    return batch.size();
  }
  ProbeRun& run = running(task);
  for (const StepSpec& step : batch) {
    run.request(request_for(step));
    if (step.may_end_task) {
      overloaded_.insert(task);
    }
  }
  // Closing early lets backends work that give their output only at the end.
  const bool is_last =
      next == rest.end() || (next->task == task && (next->direction == Direction::finish ||
                                                    next->direction == Direction::end_command));
  if (is_last) {
    run.close_input();
  }
  if (bereft_.contains(task) && ends_before_answering(run)) {
    answer_for(batch, "ended", "the backend ended the task that had lost its service");
    return batch.size();
  }
  if (run.await_answers()) {
    return batch.size();
  }
  const size_t played = run.fatal_step() - index_of(batch.front());
  if (played + 1 == batch.size() && batch[played].may_end_task) {
    answer_for(batch.last(1), probe::answer::kKilled, "the backend ended the whole task");
    return batch.size();
  }
  if (played >= batch.size() || !is_last) {
    throw Trouble{TroubleKind::malfunction,
                  fmt::format("the sandbox of task {} ended while the check still needed it: the "
                              "backend {}",
                              task, run.execution().fate()),
                  "Look for what ends the sandbox early."};
  }
  retire(task);
  explain_death(batch[played]);
  return played + 1;
}

// The load is what ended the task only if a task without it lives as long.
void Director::explain_ending(const std::string& task, Clock::duration lifetime) {
  constexpr std::chrono::milliseconds kBeat{100};
  ProbeRun& run = running(task);
  while (run.age() < lifetime * 9 / 8 + kBeat) {
    run.request({ProbeRun::kNoStep, std::string(probe::kEmptyAction)});
    if (ends_before_answering(run) ||
        context_.loop().run_until([&] { return run.execution().ended(); }, Clock::now() + kBeat)) {
      throw Trouble{TroubleKind::missing_prerequisite,
                    "the backend ends a task after that time even without the load, so nothing "
                    "shows that this limit held it",
                    "Raise the time-out for this run."};
    }
  }
  finish(task);
}

// A sandbox may end a whole task for one forbidden call. It may also just be broken. The step is
// taken for blocked only if, each in a launch of its own, a harmless variant lives and it dies
// again.
void Director::explain_death(const StepSpec& step) {
  const auto survives = [&](const probe::Request& request) {
    ProbeRun& run = running(step.task);
    run.request(request);
    run.close_input();
    const bool answered = run.await_answers();
    answered ? finish(step.task) : retire(step.task);
    return answered;
  };
  if (!survives({ProbeRun::kNoStep, std::string(probe::kEmptyAction)})) {
    throw Trouble{TroubleKind::malfunction, "the probe dies even during a step that does nothing",
                  "Look for what ends the sandbox early."};
  }
  if (!survives(request_for(step))) {
    answer_for({&step, 1}, probe::answer::kKilled,
               "the whole probe died, twice, while a harmless variant of the step survived");
  }
}

void Director::answer_for(Steps steps, std::string_view answer, const std::string& detail) {
  for (const StepSpec& step : steps) {
    context_.answers().push_back({index_of(step), std::string(answer), redact(detail)});
  }
}

ProbeRun& Director::running(const std::string& task) {
  if (!running_.contains(task)) {
    if (idle_.erase(task) == 0) {
      driver_.prepare(context_.task(task));
    }
    auto run = std::make_unique<ProbeRun>(context_, driver_, context_.task(task), log_, patience_);
    running_[task] = std::move(run);
  }
  return *running_.at(task);
}

void Director::retire(const std::string& task) {
  retired_.push_back(std::move(running_.extract(task).mapped()));
  destroy(task);
}

void Director::destroy(const std::string& task) {
  idle_.erase(task);
  driver_.sync(context_.task(task));
  for (const auto& [name, decoy] : decoys_) {
    decoy->before_destroying(context_.task(task), driver_);
  }
  driver_.destroy(context_.task(task));
}

probe::Request Director::request_for(const StepSpec& step) const {
  probe::Request request{index_of(step), step.action, step.options};
  if (tests_being_stopped(context_.scenario())) {
    request.arguments[std::string(probe::kDeafArgument)] = "true";
  }
  for (const auto& [parameter, decoy] : step.decoys) {
    for (const auto& [key, value] : decoys_.at(decoy)->address(context_.task(step.task))) {
      request.arguments[fmt::format("{}.{}", parameter, key)] = value;
    }
  }
  return request;
}

size_t Director::index_of(const StepSpec& step) const {
  return &step - context_.scenario().steps.data();
}

}  // namespace sandproof
