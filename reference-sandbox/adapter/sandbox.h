#pragma once

#include <string>
#include <vector>

#include "reference-sandbox/adapter/messages.h"
#include "reference-sandbox/adapter/offer.h"

namespace adapter {

/// What `create` asked for. Each `exec` launches a fresh cell from it.
struct Sandbox {
  std::string tenant;
  /// On the host, and in the cell too.
  std::string inputs;
  std::string workspace;
  /// For `sandcell run`.
  std::vector<std::string> options;
  /// A [network] table; empty for no network.
  std::string network;
};

/// Throws RequestError. Creates a named workspace if it is new.
Sandbox read_sandbox(const Fields& request, const Offer& offer, const Settings& settings);

}  // namespace adapter
