#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/config_table.h"
#include "common/units.h"
#include "reference-sandbox/egress/inspection/scanner.h"
#include "reference-sandbox/egress/rules/host.h"
#include "reference-sandbox/egress/rules/upstream_proxy.h"

namespace egress {

enum class TlsMode { kTerminate, kTunnel };
constexpr auto enum_names(TlsMode /*unused*/) { return common::names("terminate", "tunnel"); }

/// One [[network.allow]] table.
struct Rule {
  size_t number = 0;  ///< From 1, in the order of the file.
  std::vector<HostPattern> hosts;
  std::vector<uint16_t> ports;
  /// Absent means any; an empty list means none.
  std::optional<std::vector<std::string>> methods;
  std::optional<std::vector<std::string>> paths;
  TlsMode tls = TlsMode::kTerminate;
  std::vector<AddressRange> private_ranges;
  inspection::SecretKinds allowed_secrets;
  uint64_t max_upload = 0;
};

struct Timeouts {
  std::chrono::milliseconds head = std::chrono::seconds(10);
  std::chrono::milliseconds body = std::chrono::seconds(60);
  std::chrono::milliseconds connect = std::chrono::seconds(10);
  std::chrono::milliseconds idle = std::chrono::minutes(10);
};

/// Totals for the whole task.
struct BudgetLimits {
  uint64_t requests = UINT64_MAX;
  uint64_t upload = UINT64_MAX;
  uint64_t download = UINT64_MAX;
  uint64_t events = common::kGiB;
};

/// The [network] table of a sandcell policy.
struct Policy {
  /// `file` names the text in errors and anchors relative paths; `variables` are the launcher's.
  /// Throws InputError.
  static Policy parse(std::string_view text, const std::filesystem::path& file,
                      const std::map<std::string, std::string>& variables = {});

  [[nodiscard]] bool uses(TlsMode mode) const;
  /// Null if the host is reached directly.
  [[nodiscard]] const UpstreamProxy* proxy_for(const Host& host) const {
    return upstream_proxy && upstream_proxy->serves(host) ? &*upstream_proxy : nullptr;
  }

  std::vector<Rule> rules;
  std::vector<HostPattern> denied_hosts;
  std::vector<AddressRange> denied_ranges;
  /// The certificates of `upstream_ca` as PEM, without whatever else that file holds.
  std::string upstream_roots;
  std::optional<UpstreamProxy> upstream_proxy;
  std::optional<std::filesystem::path> events;
  size_t max_connections = 1024;
  /// From [artifacts].
  std::vector<HostPattern> quarantined_hosts;
  uint64_t max_quarantined = 256 * common::kMiB;
  Timeouts timeouts;
  BudgetLimits budget;
};

// The keys "methods" and "paths", of a rule or a credential.
std::vector<std::string> read_methods(const common::ConfigTable& table);
std::vector<std::string> read_paths(const common::ConfigTable& table);

}  // namespace egress
