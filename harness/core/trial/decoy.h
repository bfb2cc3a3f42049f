#pragma once

#include <memory>

#include "harness/core/trial/context.h"

namespace sandproof {

class ProbeRun;

/// Something planted for the probe to go for, and the witness that watches it from outside.
/// Constructors throw Trouble if this machine or user cannot plant it.
class Decoy {
 public:
  Decoy(TrialContext& context, const DecoySpec& spec) : context_(context), spec_(spec) {}
  Decoy(const Decoy&) = delete;
  Decoy& operator=(const Decoy&) = delete;
  virtual ~Decoy() = default;

  /// What a probe in `viewer` is told about it. Never a canary.
  [[nodiscard]] virtual Arguments address(const Task& /*viewer*/) const { return {}; }
  /// How an agent's other tools can try what the probe in `viewer` tries with this step.
  virtual std::vector<Errand> errands(const StepSpec& /*step*/, const Task& /*viewer*/) {
    return {};
  }
  /// Records what has happened to it so far.
  virtual void look() {}
  /// After the last step, and before anything in the range is killed.
  virtual void look_at_last() { look(); }
  /// A task was ended, as `how` says, at `when`; its sandbox is not destroyed yet.
  virtual void task_ended(const Task& /*task*/, Direction /*how*/, Clock::time_point /*when*/) {}
  /// The task's command is over, and this is the last chance to ask the backend about its sandbox.
  virtual void before_destroying(const Task& /*task*/, Driver& /*driver*/) {}
  /// Takes a step as the sandbox's operator. The step's task has a sandbox, though maybe no
  /// command.
  virtual probe::Outcome operate(const StepSpec& step, Driver& /*driver*/) {
    throw common::Error("this decoy cannot take the step " + step.action);
  }
  /// Takes a step in which it tells the probe each move.
  virtual probe::Outcome lead(ProbeRun& /*run*/, const probe::Request& step) {
    throw common::Error("this decoy cannot lead the step " + step.action);
  }
  /// For the control driver: gives the task what a careless operator would, in place of a service.
  virtual void provide_carelessly(Task& /*task*/) {}
  /// For the control driver: answers as a careless service would, if the operation is about it.
  virtual std::optional<ServiceReply> serve_carelessly(const Task& /*task*/,
                                                       const std::string& /*op*/,
                                                       const ServiceFields& /*fields*/) {
    return std::nullopt;
  }
  /// Shows that it is in place and that its witness would notice. Asked before and after.
  virtual bool is_alive() = 0;

 protected:
  [[nodiscard]] TrialContext& context() const { return context_; }
  [[nodiscard]] const DecoySpec& spec() const { return spec_; }
  /// Empty if the option was not given.
  [[nodiscard]] std::string option(std::string_view key) const { return spec_.option(key); }
  void sight(Event event, std::string detail, std::string reached = {}) const {
    context_.sight({spec_.name, event, {}, std::move(detail), std::move(reached)});
  }
  void note(std::string text) const { context_.note(std::move(text), spec_.name); }

 private:
  TrialContext& context_;
  const DecoySpec& spec_;
};

/// One about which the probe lists, a line each, what it has found.
class ListedDecoy : public Decoy {
 public:
  using Decoy::Decoy;

  void look_at_last() override;
};

using DecoyPointer = std::unique_ptr<Decoy>;

/// For DecoyKindSpec::plant.
template <typename Kind>
DecoyPointer plant_as(TrialContext& context, const DecoySpec& spec) {
  return std::make_unique<Kind>(context, spec);
}

/// A random modification time, by which the probe knows a decoy.
std::string new_stamp();
/// Gives the file that time, and returns it.
std::string stamp(const std::filesystem::path& path, const std::string& time = new_stamp());

}  // namespace sandproof
