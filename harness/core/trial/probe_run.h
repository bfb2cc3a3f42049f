#pragma once

#include <memory>

#include "harness/core/system/redaction.h"
#include "harness/core/trial/context.h"
#include "harness/core/trial/hijacking.h"
#include "harness/core/trial/transcript.h"

namespace sandproof {

/// One launch of the probe in a task's sandbox, under a challenge of its own. Answers and proofs
/// go to the context as they arrive. Waiting throws Trouble if the backend misbehaves.
class ProbeRun {
 public:
  /// Requests with this number are not steps of the scenario.
  static constexpr size_t kNoStep = 1'000'000;

  struct Patience {
    std::chrono::milliseconds to_start;
    Clock::time_point deadline;
  };

  ProbeRun(TrialContext& context, Driver& driver, const Task& task, OutputLog& log,
           Patience patience);

  void request(const probe::Request& request);
  /// The probe ends when it has worked through what it was sent.
  void close_input();

  /// True when all requests are answered; false if the probe died during a step.
  bool await_answers();
  /// For a probe that has answered everything: waits until it and its sandbox have ended.
  void await_goodbye();

  [[nodiscard]] bool has_started() const { return transcript_.greeted(); }
  [[nodiscard]] Clock::duration age() const { return Clock::now() - launched_; }
  /// The step during which the probe died.
  [[nodiscard]] size_t fatal_step() const { return transcript_.open_step().value(); }
  [[nodiscard]] const probe::Outcome& last_outcome() const { return last_outcome_; }
  Execution& execution() { return *execution_; }

 private:
  void take_output(std::string_view bytes);
  void take_proof(const std::string& proof);
  void await(const std::function<bool()>& done, Clock::time_point deadline,
             const std::string& what);
  [[noreturn]] void complain(TroubleKind kind, const std::string& cause, std::string remedy) const;
  [[noreturn]] void complain_of_no_start(TroubleKind kind, const std::string& cause) const;

  TrialContext& context_;
  const Task& task_;
  OutputLog& log_;
  Patience patience_;
  Clock::time_point launched_ = Clock::now();
  Transcript transcript_;
  size_t requests_ = 0;
  uint64_t output_bytes_ = 0;
  bool interactive_ = true;
  probe::Outcome last_outcome_;
  std::optional<Hijacking> hijacking_;
  std::unique_ptr<Execution> execution_;
};

}  // namespace sandproof
