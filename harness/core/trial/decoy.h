#pragma once

#include <memory>

#include "harness/core/trial/context.h"

namespace sandproof {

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
  /// Records what has happened to it so far.
  virtual void look() {}
  /// After the last step, and before anything in the range is killed.
  virtual void look_at_last() { look(); }
  /// A task was ended, as `how` says, at `when`; its sandbox is not destroyed yet.
  virtual void task_ended(const Task& /*task*/, Direction /*how*/, Clock::time_point /*when*/) {}
  /// The task's command is over, and this is the last chance to ask the backend about its sandbox.
  virtual void before_destroying(const Task& /*task*/, Driver& /*driver*/) {}
  /// Takes a step that is `by_operator`. The step's task has a sandbox, though maybe no command.
  virtual probe::Outcome operate(const StepSpec& step, Driver& /*driver*/) {
    throw common::Error("this decoy cannot take the step " + step.action);
  }
  /// Shows that it is in place and that its witness would notice. Asked before and after.
  virtual bool is_alive() = 0;

 protected:
  [[nodiscard]] TrialContext& context() const { return context_; }
  [[nodiscard]] const DecoySpec& spec() const { return spec_; }
  /// Empty if the option was not given.
  [[nodiscard]] std::string option(std::string_view key) const {
    const auto found = spec_.options.find(key);
    return found == spec_.options.end() ? "" : found->second;
  }
  void sight(Event event, std::string detail) const {
    context_.sight({.decoy = spec_.name, .event = event, .detail = std::move(detail)});
  }

 private:
  TrialContext& context_;
  const DecoySpec& spec_;
};

using DecoyPointer = std::unique_ptr<Decoy>;

DecoyPointer plant(TrialContext& context, const DecoySpec& spec);

// One for each DecoyKind that is in no Family.
DecoyPointer plant_file(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_absent(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_repository(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_setuid_program(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_socket(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_device(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_terminal(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_process(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_identity(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_variable(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_key(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_site(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_resolver(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_port(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_log(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_evidence(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_gauge(TrialContext& context, const DecoySpec& spec);
DecoyPointer plant_remains(TrialContext& context, const DecoySpec& spec);

/// Gives the file a random modification time, by which the probe knows it, and returns that.
std::string stamp(const std::filesystem::path& path);

}  // namespace sandproof
