#include <memory>

#include "harness/cli/gate_commands.h"
#include "harness/cli/options.h"
#include "harness/results/gate/shards.h"
#include "harness/results/history/retention.h"

namespace sandproof {
namespace {

/// The arguments of whichever command is run. The callbacks keep them alive.
struct GateArguments {
  std::filesystem::path file;
  std::vector<std::filesystem::path> files;
  std::filesystem::path out;
  std::filesystem::path key;
  std::filesystem::path signature;
  std::string time;
  bool whole_only = false;
  GateOptions gating;
  CatalogueOptions catalogue;
  HistoryChoice history;
};

/// An unset variable in a script must not switch a gate off, so an empty value is refused.
CLI::Option* add_path(CLI::App& command, const std::string& name, std::filesystem::path& path,
                      const std::string& kind, const std::string& help) {
  const auto take = [&path, name](const std::string& value) {
    if (value.empty()) {
      throw CLI::ValidationError(name, "the path is empty");
    }
    path = value;
  };
  return command.add_option_function<std::string>(name, take, help)->type_name(kind);
}

void add_judging_options(CLI::App& command, GateOptions& options, const std::string& history_help) {
  add_path(command, "--gate", options.gate, "FILE", "Requirements, waivers and attestations");
  add_path(command, "--baseline", options.baseline, "RESULTS",
           "Fail only on what got worse since these results");
  add_path(command, "--sign", options.signing_key, "KEY",
           "Sign results.json with this Ed25519 key");
  add_path(command, "--history", options.history, "DIR", history_help);
}

void add_recording_options(CLI::App& command, GateOptions& options) {
  add_judging_options(command, options, "Record the run here, and decide phase 5 from it");
  command
      .add_option("--notify", options.notify, "Run this shell command when something has changed")
      ->type_name("COMMAND")
      ->needs("--history");
  command
      .add_option_function<std::string>(
          "--keep",
          [&options](const std::string& text) { options.keep = history::parse_retention(text); },
          "Prune runs older than this, as in 400d")
      ->type_name("TIME")
      ->needs("--history");
}

void add_results_commands(CLI::App& app, int& status) {
  const auto given = std::make_shared<GateArguments>();
  auto* report =
      app.add_subcommand("report", "Write the reports again from a results file, or judge it anew");
  add_path(*report, "RESULTS", given->file, "", "A results.json")->required();
  add_path(*report, "--out", given->out, "DIR", "Where the reports go")->required();
  add_judging_options(*report, given->gating, "Decide phase 5 from this history");
  report->final_callback([given, &status] {
    given->gating.records = false;
    status = report_command(given->file, given->out, given->gating);
  });

  auto* merge =
      app.add_subcommand("merge", "Join the shards of a run, and apply the gate to the whole");
  merge->add_option("RESULTS", given->files, "The results.json of every shard")
      ->type_name("")
      ->required();
  add_path(*merge, "--out", given->out, "DIR", "Where the reports go")->required();
  add_recording_options(*merge, given->gating);
  merge->final_callback(
      [given, &status] { status = merge_command(given->files, given->out, given->gating); });
}

void add_gate_file_commands(CLI::App& app, int& status) {
  const auto given = std::make_shared<GateArguments>(GateArguments{.file = "sandproof-gate.toml"});
  auto* gate = app.add_subcommand("gate", "Start or check a gate file")->require_subcommand(1);
  auto* init =
      gate->add_subcommand("init", "Write a starter file, with an empty attestation for each item");
  add_path(*init, "FILE", given->file, "", "Default: sandproof-gate.toml");
  init->final_callback([given, &status] { status = gate_init_command(given->file); });
  auto* check =
      gate->add_subcommand("check", "Say what a gate file asks; exit 1 if an entry is out of date");
  add_path(*check, "FILE", given->file, "", "Default: sandproof-gate.toml");
  add_scenarios_option(*check, given->catalogue);
  check->final_callback(
      [given, &status] { status = gate_check_command(given->file, given->catalogue); });
}

void add_signature_commands(CLI::App& app, int& status) {
  const auto given = std::make_shared<GateArguments>();
  auto* keygen = app.add_subcommand("keygen", "Make an Ed25519 key for signing results");
  add_path(*keygen, "KEY", given->key, "", "The private key's file; the public key goes to KEY.pub")
      ->required();
  keygen->final_callback([given, &status] { status = keygen_command(given->key); });

  auto* sign = app.add_subcommand("sign", "Sign a results file");
  add_path(*sign, "RESULTS", given->file, "", "A results.json; the signature goes to RESULTS.sig")
      ->required();
  add_path(*sign, "--key", given->key, "KEY", "The private key")->required();
  sign->final_callback([given, &status] { status = sign_command(given->file, given->key); });

  auto* verify =
      app.add_subcommand("verify", "Check the signature of a results file; exit 1 if it is bad");
  add_path(*verify, "RESULTS", given->file, "", "A results.json")->required();
  add_path(*verify, "--key", given->key, "KEY.pub", "The public key")->required();
  add_path(*verify, "--signature", given->signature, "FILE", "Default: RESULTS.sig");
  verify->final_callback(
      [given, &status] { status = verify_command(given->file, given->key, given->signature); });
}

void add_history_commands(CLI::App& app, int& status) {
  const auto given = std::make_shared<GateArguments>();
  auto* group =
      app.add_subcommand("history", "Read and tend a history of runs")->require_subcommand(1);
  const auto command = [&](const std::string& name, const std::string& help) {
    auto* added = group->add_subcommand(name, help);
    add_path(*added, "DIR", given->history.directory, "", "The history")->required();
    if (name != "add") {
      added->add_option("--backend", given->history.backend, "Only the backend of this name")
          ->type_name("NAME");
    }
    return added;
  };
  command("show", "Print what changed, and each check's first and last failure")
      ->final_callback([given, &status] { status = history_show_command(given->history); });

  auto* trend = command("trend", "Write trend.html");
  add_path(*trend, "--out", given->out, "DIR", "Where it goes")->required();
  trend->final_callback(
      [given, &status] { status = history_trend_command(given->history, given->out); });

  auto* fresh = command(
      "fresh", "For monitors: exit 1 if runs have stopped, or a notification is undelivered");
  fresh->add_option("--max-age", given->time, "The oldest that the latest run may be, as in 26h")
      ->type_name("TIME")
      ->required();
  fresh->add_flag("--whole", given->whole_only, "Count only runs of the whole catalogue");
  fresh->final_callback([given, &status] {
    status = history_fresh_command(given->history, given->time, given->whole_only);
  });

  auto* prune = command("prune", "Remove old runs, but no check's first or last failure");
  prune->add_option("--keep", given->time, "How far back to keep all, at least 45d")
      ->type_name("TIME")
      ->required();
  prune->final_callback(
      [given, &status] { status = history_prune_command(given->history, given->time); });

  auto* add = command("add", "Record saved results");
  add->add_option("RESULTS", given->files, "Results files")->type_name("")->required();
  add->final_callback(
      [given, &status] { status = history_add_command(given->history.directory, given->files); });
}

}  // namespace

void add_gate_options(CLI::App& run, RunOptions& options) {
  add_recording_options(run, options.gating);
  run.add_option_function<std::string>(
         "--shard",
         [&options](const std::string& text) { options.shard = gating::parse_shard(text); },
         "Run one part of the checks, for sandproof merge")
      ->type_name("I/N");
  run.add_option("--repeat", options.repeat, "Try each check N times; a single breach is a failure")
      ->check(CLI::Range(1, 1000).description(""))
      ->type_name("N");
}

void add_gate_commands(CLI::App& app, int& status) {
  add_results_commands(app, status);
  add_gate_file_commands(app, status);
  add_history_commands(app, status);
  add_signature_commands(app, status);
}

}  // namespace sandproof
