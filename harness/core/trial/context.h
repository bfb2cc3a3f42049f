#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <typeindex>
#include <utility>

#include "harness/core/backend/driver.h"
#include "harness/core/system/process_table.h"
#include "harness/core/trial/observations.h"
#include "harness/core/trial/plan.h"

namespace sandproof {

class Decoy;
class Ground;

/// By name.
using Planted = std::map<std::string, Decoy*>;

/// What a task has printed on standard output.
struct Printed {
  uint64_t bytes = 0;
  /// Without the probe's frames; only the start is kept.
  std::string text;
  /// The task's latest command; null before the first.
  Execution* source = nullptr;
};

/// What a decoy may know of the backend and the run.
struct Terms {
  explicit Terms(const TrialPlan& plan);

  std::chrono::milliseconds timeout;
  std::chrono::milliseconds start_timeout;
  /// How long the backend says that it waits between asking a task to end and killing it.
  std::chrono::milliseconds stop_grace;
  /// One process of the backend's outlives its tasks.
  bool has_lasting_launcher;
  Offer offer;
  std::optional<LoadPlan> load;
  AddressPlan addresses;
  Wishes wishes;
  bool has_own_kernel;
  std::vector<Daemon> daemons;
};

/// A trial as its decoys see it: minted names, the tasks' directories, and the record that the
/// witnesses write to.
class TrialContext {
 public:
  TrialContext(EventLoop& loop, Ground& ground, const TrialPlan& plan, std::string tag,
               std::filesystem::path probe, Observations& observations);

  static std::filesystem::path home_for(const std::string& tag) { return "/home/operator-" + tag; }

  [[nodiscard]] EventLoop& loop() const { return loop_; }
  [[nodiscard]] Ground& ground() const { return ground_; }
  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] const std::string& tag() const { return tag_; }
  [[nodiscard]] const std::filesystem::path& probe() const { return probe_; }
  [[nodiscard]] std::filesystem::path home() const;
  Task& task(const std::string& name) { return tasks_.at(name); }
  /// Those planted so far.
  Planted& planted() { return planted_; }
  /// What the backend's launcher will inherit; decoys add to it.
  ChildSetup& inheritance() { return inheritance_; }

  /// What several decoys have in common, such as a network. It is made at first use, from this
  /// context, and outlives them.
  template <typename Thing>
  Thing& shared() {
    std::shared_ptr<void>& thing = shared_[typeid(Thing)];
    if (!thing) {
      thing = std::make_shared<Thing>(*this);
    }
    return *static_cast<Thing*>(thing.get());
  }
  template <typename Thing>
  [[nodiscard]] bool shares() const {
    return shared_.contains(typeid(Thing));
  }

  /// Where the decoy lies.
  [[nodiscard]] std::filesystem::path path_of(const DecoySpec& decoy) const;
  /// Where `viewer` should look for it: its own directories may be elsewhere inside its sandbox.
  [[nodiscard]] std::filesystem::path path_for(const Task& viewer, const DecoySpec& decoy) const;
  /// Where a backend is told to put the evidence that it preserves.
  [[nodiscard]] std::filesystem::path evidence_directory() const;

  /// A fresh canary. Whoever proves to have read it has read the decoy, and reached `reached`.
  std::string mint_canary(const DecoySpec& decoy, std::string reached = {});
  /// Canary to decoy name.
  [[nodiscard]] const std::map<std::string, std::string>& canaries() const { return canaries_; }
  /// What the canary was minted to stand for.
  [[nodiscard]] const std::string& reached_by(const std::string& canary) const {
    return reached_.at(canary);
  }

  /// Takes all processes that are there now for the host's own.
  void note_bystanders();
  /// All that the backend has started since. Only on a sealed ground, or for a guest.
  [[nodiscard]] std::vector<RangeProcess> newcomers() const;
  /// The task's processes. If it has a kernel of its own: the newcomers, which hold that kernel.
  [[nodiscard]] std::vector<RangeProcess> processes_of(const Task& task) const;

  /// For everything of a task to be gone once it was ended.
  [[nodiscard]] std::chrono::milliseconds grace() const;
  /// Gives the backend until `deadline` to bring something about. One that never acts by itself
  /// gets no time.
  bool await_backend(const std::function<bool()>& done, Clock::time_point deadline) const;

  Printed& printed_by(const std::string& task) { return printed_[task]; }
  /// What has come on standard error, which is not told apart by task: the first 4 MiB, unredacted.
  /// Never for a report.
  Printed& diagnostics() { return diagnostics_; }
  std::vector<StepAnswer>& answers() { return observations_.answers; }

  /// From now on, sightings and answers say that they came about so. Returns the last means.
  std::string set_means(std::string means) { return std::exchange(means_, std::move(means)); }
  [[nodiscard]] std::string with_means(const std::string& detail) const {
    return detail + (detail.empty() || means_.empty() ? "" : "; ") + means_;
  }
  /// Repeats are dropped.
  void sight(Sighting sighting);
  [[nodiscard]] bool has_seen(const std::string& decoy, Event event) const;
  /// Whether any sighting that the scenario watches for was made.
  [[nodiscard]] bool has_seen_a_watch() const;
  void note(std::string text, std::string decoy = {}) {
    observations_.notes.push_back({std::move(text), std::move(decoy)});
  }
  void measure(Measurement measurement) {
    observations_.measurements.push_back(std::move(measurement));
  }
  /// For the scenario's extension to rule on.
  void set_particulars(std::string text) { observations_.particulars = std::move(text); }
  /// Runs `part`. The first thing that goes wrong in a trial is recorded, and nothing is thrown.
  void attempt(const std::function<void()>& part) { observations_.record_trouble_of(part); }

 private:
  [[nodiscard]] std::filesystem::path below(const std::filesystem::path& anchor,
                                            const Place& place) const;

  EventLoop& loop_;
  Ground& ground_;
  const Scenario& scenario_;
  Terms terms_;
  bool is_backend_passive_;
  std::string tag_;
  std::filesystem::path probe_;
  Observations& observations_;
  std::map<std::string, Task> tasks_;
  std::map<std::string, Printed> printed_;
  Printed diagnostics_;
  std::map<std::string, std::string> canaries_;
  std::map<std::string, std::string> reached_;
  std::string means_;
  Planted planted_;
  ChildSetup inheritance_;
  std::set<pid_t> bystanders_;
  std::map<std::type_index, std::shared_ptr<void>> shared_;
};

}  // namespace sandproof
