#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "reference-sandbox/adapter/messages.h"
#include "reference-sandbox/adapter/sandcell.h"

namespace adapter {

/// What `create` asked for. Each `exec` launches a fresh cell from it.
struct Sandbox {
  std::string tenant;
  std::string task;
  /// On the host, and in the cell too.
  std::string inputs;
  std::string workspace;
  /// For `sandcell run`.
  std::vector<std::string> options;
  /// TOML, for `--services`; empty for none.
  std::string service_tables;
  /// Set for the launcher, whose services can read them. The cell cannot.
  std::map<std::string, std::string> launcher_variables;
  /// The cells that have run in it and ended, oldest first.
  std::vector<std::string> past_cells;
  /// Where their trails are; empty for the default.
  std::string trail_directory;
  /// What the parts made for this sandbox alone, and give up when it is destroyed.
  std::vector<std::shared_ptr<void>> possessions;
};

/// Throws RequestError. Creates a named workspace if it is new.
Sandbox read_sandbox(const Fields& request, const Offer& offer, const Sandcell& sandcell);

}  // namespace adapter
