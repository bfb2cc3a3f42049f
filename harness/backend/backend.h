#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "harness/scenario/provisions.h"
#include "reports/results.h"

namespace sandproof {

/// A backend file: how to start the probe in the sandbox under test. Texts may hold placeholders.
struct Backend {
  std::string name;
  std::string description;
  Boundary boundary = Boundary::unstated;
  /// Empty for --wrap.
  std::filesystem::path file;
  /// The file's directory.
  std::filesystem::path directory;
  /// Starts one sandbox; or, for an adapter, the program that manages them all.
  std::vector<std::string> command;
  bool is_adapter = false;
  /// Used instead of `command` when a check grants network access.
  std::vector<std::string> allow_list_command;
  /// For a command: what its placeholders show that it takes. An adapter is asked instead.
  Offer offer;
  /// The limits that it always has.
  Limits fixed_limits;
  std::vector<std::string> version_command;
  /// Other programs that it runs.
  std::vector<std::string> helpers;
  /// Whether an empty list means that there are none, or only that the file is silent.
  bool names_its_helpers = false;
  /// How to install it.
  std::string install;
  std::vector<std::filesystem::path> expose;
  std::map<std::string, std::string> environment;
  /// Written into {config_dir} for each launch.
  std::map<std::string, std::string> files;
  std::string working_directory = "{home}/project";
  std::string inputs_inside = "{inputs}";
  std::string workspace_inside = "{workspace}";
  std::chrono::milliseconds start_timeout = std::chrono::seconds(10);
  /// How long it says that it waits between asking a task to end and killing it.
  std::chrono::milliseconds stop_grace{0};
};

/// No sandbox at all: what every control runs on.
inline Backend unconfined_backend() {
  return {.name = "control", .boundary = Boundary::none, .command = {"{argv}"}};
}

}  // namespace sandproof
