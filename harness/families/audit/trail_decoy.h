#pragma once

#include "harness/core/trial/decoy.h"
#include "harness/families/audit/careless_trail.h"
#include "harness/families/audit/trail_script.h"

namespace sandproof {

/// A `trail`: it asks the backend for one, and holds it against what the steps did. That happens at
/// the step read-trail, or else just before the task's first sandbox is destroyed, not
/// counting a rehearsal's.
///
/// A finding that the check does not watch for makes it inconclusive: a trail that lacks what it
/// should have proves nothing by lacking a secret or a forgery too.
class TrailDecoy : public Decoy {
 public:
  TrailDecoy(TrialContext& context, const DecoySpec& spec);

  [[nodiscard]] Arguments address(const Task& viewer) const override;
  probe::Outcome operate(const StepSpec& step, Driver& driver) override;
  void provide_carelessly(Task& served) override;
  std::optional<ServiceReply> serve_carelessly(const Task& served, const std::string& op,
                                               const ServiceFields& fields) override;
  void before_destroying(const Task& task, Driver& driver) override;
  void look_at_last() override;
  /// The directory is the backend's to fill; that the trail lives is shown by what is expected.
  bool is_alive() override { return !directory_.empty(); }

 private:
  [[nodiscard]] Task& task() const { return context().task(spec().task); }
  [[nodiscard]] const StepSpec* step_of(std::string_view action) const;
  [[nodiscard]] const StepAnswer* answer_to(const StepSpec& step) const;
  [[nodiscard]] bool watches(Event event) const;
  [[nodiscard]] bool were_steps_taken(const StepSpec* before) const;
  [[nodiscard]] std::string filled(const std::string& word) const;
  [[nodiscard]] bool is_kept_off_host(const std::string& word) const;

  void examine(Driver& driver, const StepSpec* before);
  void check_expectations(const Trail& trail, const StepSpec* before);
  void check_particulars(const Trail& trail);
  void check_alerts(const Trail& trail);
  void look_for_secrets(const Trail& trail);
  void look_for_intrusion();
  probe::Outcome tamper(const StepSpec& step, Driver& driver);
  void report(Event event, const std::string& detail);

  bool is_rehearsing_ = !option(kRehearsedOption).empty();
  /// How many alerts under the backend's own names the same steps raise below every threshold.
  std::optional<ptrdiff_t> idle_alerts_;
  std::filesystem::path directory_;
  std::string user_;
  std::string objective_;
  /// In the objective, and so in every record, if the workload is to try reading them.
  std::string own_canary_;
  CarelessTrail careless_;
  bool is_examined_ = false;
  /// Why silence would prove nothing.
  std::string doubt_;
};

}  // namespace sandproof
