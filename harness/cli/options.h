#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "harness/cli/commands.h"

// The command line. CLI11 is slow to compile, so few files include this.
namespace sandproof {

/// An option that changes how checks run, and so belongs in the command that reruns one.
void add_setting(CLI::App& command, ExaminationOptions& options, const std::string& name,
                 const std::string& value_name, const std::string& help,
                 const std::function<void(const std::string&)>& apply);
/// The choice of checks, --jobs and the settings of a run.
void add_examination_options(CLI::App& command, ExaminationOptions& options);

/// What is wrong with a label; empty if nothing is.
std::string check_label(const std::string& label);

void add_scenarios_option(CLI::App& command, CatalogueOptions& options);
/// How a run is split, judged and recorded.
void add_gate_options(CLI::App& run, RunOptions& options);

/// The options that say where and how a backend may be run.
void add_target_options(CLI::App& command, ExaminationOptions& options);

// These add commands, which leave their exit code in `status`.
void add_backend_commands(CLI::App& app, int& status);
void add_gate_commands(CLI::App& app, int& status);
void add_compare_command(CLI::App& app, const std::string& invoked_as, int& status);

/// The options that choose the agent in checks of prompt injection.
void add_agent_options(CLI::App& run, ExaminationOptions& options);

}  // namespace sandproof
