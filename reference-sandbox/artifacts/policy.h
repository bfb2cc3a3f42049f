#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "reference-sandbox/artifacts/findings.h"
#include "reference-sandbox/service/surroundings.h"

namespace artifacts {

enum class Sensitivity { Public, Internal, Confidential, Restricted };
constexpr auto enum_names(Sensitivity /*tag*/) {
  return common::names("public", "internal", "confidential", "restricted");
}

struct Destination {
  std::string directory;
  std::set<Concern> allowed;
  /// The most sensitive class that may go there.
  Sensitivity clearance = Sensitivity::Restricted;
  /// Empty for all.
  std::vector<std::string> tenants;
};

/// The [artifacts] table.
struct Policy {
  std::map<std::string, Destination> destinations;
  /// Of what the task makes.
  Sensitivity sensitivity = Sensitivity::Internal;
  uint64_t max_bytes = 64 * common::kMiB;
  Bounds bounds;
  std::chrono::milliseconds inspection_time = std::chrono::seconds(45);
  std::optional<common::Command> scanner;
  std::chrono::milliseconds scanner_time = std::chrono::seconds(60);
  /// Relative to the workspace; empty for none.
  std::string outbox;
  std::string outbox_destination;
  std::set<Concern> allowed_in_downloads;
};

/// `top` is the whole policy file. Throws InputError.
Policy read_policy(const common::ConfigTable& top, const service::Surroundings& host);

}  // namespace artifacts
