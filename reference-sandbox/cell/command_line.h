#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference-sandbox/cell/policy.h"
#include "reference-sandbox/cell/state.h"

namespace cell {

/// The exit status for a failure of sandcell's own.
inline constexpr int kOwnFailure = 125;

/// The programs beside sandcell that carry out its other commands.
inline constexpr const char* kAdminProgram = "sandcell-admin";
inline constexpr const char* kAdapterProgram = "sandcell-adapter";

struct RunRequest {
  std::optional<std::string> policy_file;
  std::vector<std::string> inputs;
  std::optional<std::string> workspace;
  std::vector<std::string> command;
  std::string tenant = kDefaultTenant;
  /// May be empty.
  std::string task;
  /// The name of a workspace of the tenant's.
  std::optional<std::string> persistent;
  std::optional<std::string> report_file;
  std::optional<std::string> services_file;
  /// For the audit trail, which either one asks for.
  std::optional<std::string> user;
  std::optional<std::string> objective;
  std::vector<std::string> profiles;
  std::vector<PublishedPort> published_ports;
  Limits limits;
  bool review = false;
  bool timings = false;
};

/// Reads the words after "run". Throws InputError.
RunRequest parse_run_arguments(std::span<const std::string> words);

}  // namespace cell
