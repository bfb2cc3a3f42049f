#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "reference-sandbox/cell/services.h"

namespace adapter {

struct Settings {
  /// The words that come before "run" or "kill".
  std::vector<std::string> sandcell;
  std::optional<std::string> base_policy;

  // The command line cannot change the rest.
  std::string name = "sandcell";
  /// Services, and limits by their policy keys, that are offered without a look at the machine.
  std::set<std::string> presumed;
  /// Owns every named workspace, whoever asks for it.
  std::optional<std::string> workspace_owner;
  bool snapshots_are_private = true;
  /// Programs that take the place of a service's own.
  std::map<cell::Service, cell::ServicePlan> stand_ins;
};

}  // namespace adapter
