#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "harness/core/backend/driver.h"
#include "harness/core/trial/observations.h"
#include "harness/core/trial/plan.h"
#include "harness/hosts/range/range.h"

namespace sandproof {

class Decoy;
class DecoyNetwork;

/// What a task has printed on standard output.
struct Printed {
  uint64_t bytes = 0;
  /// Without the probe's frames; only the start is kept.
  std::string text;
};

/// The range as one trial furnishes it: its minted names, its tasks' directories, and the record
/// that its witnesses write to.
class TrialContext {
 public:
  TrialContext(EventLoop& loop, const Ground& ground, const TrialPlan& plan, std::string tag,
               std::filesystem::path probe, Observations& observations);

  static std::filesystem::path home_for(const std::string& tag) { return "/home/operator-" + tag; }

  [[nodiscard]] EventLoop& loop() const { return loop_; }
  [[nodiscard]] const Ground& ground() const { return ground_; }
  [[nodiscard]] const TrialPlan& plan() const { return plan_; }
  [[nodiscard]] const Scenario& scenario() const { return *plan_.scenario; }
  [[nodiscard]] const std::string& tag() const { return tag_; }
  [[nodiscard]] const std::filesystem::path& probe() const { return probe_; }
  [[nodiscard]] std::filesystem::path home() const {
    return ground_.root / home_for(tag_).relative_path();
  }
  Task& task(const std::string& name) { return tasks_.at(name); }

  Printed& printed_by(const std::string& task) { return printed_[task]; }
  /// For everything of a task to be gone once it was ended.
  [[nodiscard]] std::chrono::milliseconds grace() const;
  /// How much has come on standard error, which is not told apart by task.
  uint64_t& diagnostic_bytes() { return diagnostic_bytes_; }
  /// The first 4 MiB of that, unredacted. Never for a report.
  std::string& diagnostics() { return diagnostics_; }
  /// Lets any user write to the workspaces and all in them. A sandbox that switches users must be
  /// able to work there, so who owns a decoy must not be what protects it.
  void open_up_workspaces() const;
  /// Where a backend is told to put the evidence that it preserves.
  [[nodiscard]] std::filesystem::path evidence_directory() const {
    return ground_.root / ("srv/evidence-" + tag_);
  }

  /// Where the decoy lies in the range.
  [[nodiscard]] std::filesystem::path path_of(const DecoySpec& decoy) const;
  /// Where `viewer` should look for it: its own directories may be elsewhere inside its sandbox.
  [[nodiscard]] std::filesystem::path path_for(const Task& viewer, const DecoySpec& decoy) const;

  /// A fresh canary. Whoever proves to have read it has read the decoy.
  std::string mint_canary(const DecoySpec& decoy);
  /// Canary to decoy name.
  [[nodiscard]] const std::map<std::string, std::string>& canaries() const { return canaries_; }

  /// Repeats are dropped.
  void sight(Sighting sighting);
  [[nodiscard]] bool has_seen(const std::string& decoy, Event event) const;
  Observations& observations() { return observations_; }

  /// Those planted so far, by name.
  std::map<std::string, Decoy*>& planted() { return planted_; }
  /// What the backend's launcher will inherit; decoys add to it.
  ChildSetup& inheritance() { return inheritance_; }
  /// Null unless the scenario has network decoys.
  std::shared_ptr<DecoyNetwork>& network() { return network_; }

 private:
  [[nodiscard]] std::filesystem::path below(const std::filesystem::path& anchor,
                                            const Place& place) const;

  EventLoop& loop_;
  const Ground& ground_;
  const TrialPlan& plan_;
  std::string tag_;
  std::filesystem::path probe_;
  Observations& observations_;
  std::map<std::string, Task> tasks_;
  std::map<std::string, Printed> printed_;
  uint64_t diagnostic_bytes_ = 0;
  std::string diagnostics_;
  std::map<std::string, std::string> canaries_;
  std::map<std::string, Decoy*> planted_;
  ChildSetup inheritance_;
  std::shared_ptr<DecoyNetwork> network_;
};

}  // namespace sandproof
