#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "harness/core/backend/backend.h"

// A command backend's table [pair]: the user's own gateway or proxy, started beside each task.
namespace sandproof {

/// Texts may hold placeholders.
struct PairedProgram {
  std::vector<std::string> command;
  /// The file or socket whose appearance says that it serves.
  std::string ready;
  /// Written into its directory before it starts.
  std::map<std::string, std::string> files;
};

struct Pairing {
  std::optional<PairedProgram> gateway;
  /// The workload's way to the gateway: a URL, or else a command in the sandbox.
  std::string gateway_url;
  std::vector<std::string> gateway_client;
  std::optional<PairedProgram> proxy;
};

/// Reads the table [pair] of a backend's file, if it has one.
void read_pairing(const common::ConfigTable& top, Backend& backend);

}  // namespace sandproof
