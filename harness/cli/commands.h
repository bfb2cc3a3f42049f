#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/scenario/catalogue.h"
#include "harness/core/trial/trial.h"
#include "harness/families/injection/agents/agent_settings.h"

// Each command returns the exit code. InputError means exit code 2, and any other Error 3.
namespace sandproof {

struct CatalogueOptions {
  std::vector<std::filesystem::path> own_scenarios;
  Selection selection;

  [[nodiscard]] Catalogue load() const { return {shipped_data("scenarios"), own_scenarios}; }
};

struct ExaminationOptions {
  CatalogueOptions catalogue;
  size_t jobs = 1;
  RunSettings settings;
  AgentSettings agent;
  /// The options that a rerun of one check needs too, as the user gave them.
  std::vector<std::string> for_rerun;
};

/// How results are judged, and what is done with them afterwards. An empty path stands for none.
struct GateOptions {
  std::filesystem::path gate;
  std::filesystem::path baseline;
  std::filesystem::path history;
  std::filesystem::path signing_key;
  std::string notify;
  std::optional<std::chrono::milliseconds> keep;
  /// Whether the run goes into the history, or that is only read.
  bool records = true;
};

struct RunOptions {
  ExaminationOptions examination;
  std::string backend = "reference";
  std::optional<std::string> wrap;
  std::filesystem::path out = "sandproof-out";
  std::string invoked_as;
  GateOptions gating;
  /// Its plan is not filled in.
  std::optional<Shard> shard;
  size_t repeat = 1;
  std::string label;
  std::vector<std::filesystem::path> own_fixes;
  /// Whether its progress goes unshown.
  bool is_quiet = false;
};

/// As its file has it, without the settings.
Backend chosen_backend(const RunOptions& options);
std::vector<CheckInfo> infos_of(const Catalogue& catalogue);

/// Runs one backend, shows its progress and applies the gate. It writes nothing: `out` only goes
/// into the commands that rerun a check.
Results run_and_gate(const RunOptions& options);

int run_command(const RunOptions& options);
int harden_command(const RunOptions& options);
int list_command(const CatalogueOptions& options);
int explain_command(const CatalogueOptions& options, const std::string& id);
int doctor_command();
int conform_command(const std::string& backend);
int selftest_command(const ExaminationOptions& options, bool every_check);

}  // namespace sandproof
