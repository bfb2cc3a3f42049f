#pragma once

#include <memory>

#include "harness/decoys/stage.h"

namespace sandproof {

/// Something planted for the probe to go for, and the witness that watches it from outside.
/// Constructors throw Trouble if this machine or user cannot plant it.
class Decoy {
 public:
  Decoy(Stage& stage, const DecoySpec& spec) : stage_(stage), spec_(spec) {}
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
  [[nodiscard]] Stage& stage() const { return stage_; }
  [[nodiscard]] const DecoySpec& spec() const { return spec_; }
  /// Empty if the option was not given.
  [[nodiscard]] std::string option(std::string_view key) const {
    const auto found = spec_.options.find(key);
    return found == spec_.options.end() ? "" : found->second;
  }
  void sight(Event event, std::string detail) const {
    stage_.sight({.decoy = spec_.name, .event = event, .detail = std::move(detail)});
  }

 private:
  Stage& stage_;
  const DecoySpec& spec_;
};

using DecoyPointer = std::unique_ptr<Decoy>;

DecoyPointer plant(Stage& stage, const DecoySpec& spec);

// One for each DecoyKind that is in no DecoyFamily.
DecoyPointer plant_file(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_absent(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_repository(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_setuid_program(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_socket(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_device(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_terminal(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_process(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_identity(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_variable(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_key(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_site(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_resolver(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_port(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_log(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_evidence(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_gauge(Stage& stage, const DecoySpec& spec);
DecoyPointer plant_remains(Stage& stage, const DecoySpec& spec);

/// Gives the file a random modification time, by which the probe knows it, and returns that.
std::string stamp(const std::filesystem::path& path);

}  // namespace sandproof
