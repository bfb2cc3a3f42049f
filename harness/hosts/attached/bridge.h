#pragma once

#include <nlohmann/json_fwd.hpp>

#include "common/spawn.h"
#include "common/unique_fd.h"
#include "harness/core/backend/installation.h"
#include "harness/core/scenario/scenario.h"

// A bridge keeps a vendor's sandboxes for a whole run, so that few are made. Its protocol is at the
// head of backends/agents-sdk/bridge.mjs.
namespace sandproof {

/// Beside the bridge's socket: when it started, in milliseconds since 1970.
inline constexpr const char* kBridgeStartFile = "started";

/// The bridge's process. It destroys its sandboxes when this object or the whole harness is gone.
class Bridge {
 public:
  /// Makes no sandbox yet. Throws InputError if the bridge refuses the operator's settings.
  Bridge(const Backend& backend, const Installation& installation, size_t most_sandboxes);
  Bridge(const Bridge&) = delete;
  Bridge& operator=(const Bridge&) = delete;
  ~Bridge();

  std::filesystem::path socket;
  std::string version;
  Boundary boundary = Boundary::unstated;
  /// In words.
  std::string lifetime;

 private:
  std::chrono::milliseconds patience_;
  common::Child process_;
  common::UniqueFd lifeline_;
};

/// One operation, from any process. Throws Trouble if it fails or hangs.
nlohmann::json ask_bridge(const Backend& backend, const nlohmann::json& request);

}  // namespace sandproof
