#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/config_table.h"
#include "reference-sandbox/egress/rules/host.h"

namespace egress {

/// An HTTP proxy through which this machine reaches the outside.
struct UpstreamProxy {
  /// From "upstream_proxy" and "no_proxy" of [network], or the launcher's variables. Throws
  /// InputError.
  static std::optional<UpstreamProxy> read(const common::ConfigTable& network,
                                           const std::map<std::string, std::string>& variables);

  [[nodiscard]] bool serves(const Host& host) const;

  Endpoint endpoint;
  /// A whole header line, or empty.
  std::string authorization;
  /// As in NO_PROXY: domains, addresses, ranges or "*".
  std::vector<std::string> exempt;
};

}  // namespace egress
