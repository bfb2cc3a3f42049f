#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/cli/commands.h"
#include "harness/results/findings/configuration.h"
#include "harness/results/findings/knowledge.h"
#include "harness/results/gate/decision.h"

namespace sandproof {

/// What `run`, `report` and `merge` share: the gate, and all that follows from its decision.
class Gatekeeper {
 public:
  /// Reads every file that the options name, so that a mistake in one does not cost a run.
  /// `checks` are those of the whole catalogue.
  Gatekeeper(GateOptions options, Checklist checklist, const std::vector<CheckInfo>& checks);

  /// Throws InputError unless the reports, and the run if it is to be recorded, can be written.
  void prepare(const std::filesystem::path& out, const std::string& backend) const;
  void judge(Results& results);
  /// Writes and signs the reports, prints the recap, and returns the exit code.
  [[nodiscard]] int publish(const Results& results, const std::filesystem::path& out) const;

 private:
  void record(const Results& results, const std::filesystem::path& out) const;

  GateOptions options_;
  Checklist checklist_;
  gating::Grounds grounds_;
};

Checklist installed_checklist();
/// The user's own causes and fixes come before the shipped ones.
findings::Knowledge knowledge_with(std::vector<std::filesystem::path> own_fixes);

/// Completes results, and leaves no secret in them. All results pass here or through the next.
void add_findings(Results& results, const findings::Configuration& configuration,
                  const findings::Knowledge& knowledge);
Results load_saved_results(const std::filesystem::path& file);
/// With the decision checked against the evidence, as of the run's own start.
Results load_upheld_results(const std::filesystem::path& file);

/// Creates the directory, or throws InputError. `option` is the one that named it.
void prepare_directory(const std::filesystem::path& directory, std::string_view what,
                       std::string_view option);

}  // namespace sandproof
