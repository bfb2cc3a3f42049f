#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/enum_names.h"

// What a check can ask of a backend beyond running the probe, and what a backend has to offer.
namespace sandproof {

enum class Service {
  allow_list,
  deny_list,
  browser,
  persistent_workspace,
  snapshot,
  evidence,
  warm_pool,
  credentials,
  tools,
  tool_rules,
  tool_budgets,
  approvals,
  rollback,
  artifacts,
  quarantine,
  audit,
  alerts,
  faults,
};
constexpr auto enum_names(Service /*tag*/) {
  return common::names("allow-list", "deny-list", "browser", "persistent-workspace", "snapshot",
                       "evidence", "warm-pool", "credentials", "tools", "tool-rules",
                       "tool-budgets", "approvals", "rollback", "artifacts", "quarantine", "audit",
                       "alerts", "faults");
}

/// Named, with their units, as in the adapter protocol and in placeholders.
enum class Limit {
  wall_ms,
  idle_ms,
  cpu_ms,
  cpu_millicores,
  memory_bytes,
  processes,
  disk_bytes,
  files,
  descriptors,
  output_bytes
};
constexpr auto enum_names(Limit /*tag*/) {
  return common::names("wall_ms", "idle_ms", "cpu_ms", "cpu_millicores", "memory_bytes",
                       "processes", "disk_bytes", "files", "descriptors", "output_bytes");
}

using Limits = std::map<Limit, uint64_t>;

/// The network that a task is to have, with this trial's minted names.
struct NetworkGrant {
  std::vector<std::string> allow;
  std::vector<std::string> deny;
  std::vector<uint16_t> ports;
  /// The root that the decoy sites' certificates chain to.
  std::filesystem::path ca_file;
  uint64_t max_upload_bytes = 0;
};

/// A network on which nothing is allowed.
inline NetworkGrant empty_grant() {
  return {.ports = {443},
          .ca_file = "/etc/ssl/certs/ca-certificates.crt",
          .max_upload_bytes = 1U << 20U};
}

/// What one task's sandbox is to be made with.
struct Provisions {
  std::optional<NetworkGrant> network;
  /// Only limits that the backend takes.
  Limits limits;
  bool browser = false;
  /// The name of a workspace that lasts; empty for none.
  std::string persistent;
  /// The id of a snapshot to start from; empty for none.
  std::string snapshot;
  /// The control plane's fields of `create`, as JSON text: docs/adapters.md.
  std::map<std::string, std::string> service_fields;
  /// Set for a command's launcher. In the control they hold what a careless operator hands over.
  std::map<std::string, std::string> variables;
};

struct Offer {
  std::string version;
  std::vector<Service> services;
  /// The limits that it takes from the harness.
  std::vector<Limit> limits;
  /// By the name of a limit or service: why it cannot be had here, and how to supply it.
  std::map<std::string, std::string> unavailable;
  /// Its changes lag behind, and it can say when they have reached the host.
  bool syncs = false;

  [[nodiscard]] bool has(Service service) const {
    return std::ranges::count(services, service) > 0;
  }
  [[nodiscard]] bool takes(Limit limit) const { return std::ranges::count(limits, limit) > 0; }
};

}  // namespace sandproof
