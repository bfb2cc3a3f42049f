#pragma once

#include <chrono>

#include "harness/core/backend/address_plan.h"
#include "harness/core/backend/installation.h"
#include "harness/core/scenario/scenario.h"
#include "harness/core/trial/load_plan.h"

namespace sandproof {

/// What the operator supplies for a backend that lives elsewhere: docs/backends.md.
struct AttachedSettings {
  /// Runs its last argument as a shell command on the sandbox's host. Empty for none.
  std::vector<std::string> host_command;
  /// An address of this machine, for the decoy servers.
  std::string decoy_address = "127.0.0.1";
  /// Where on the sandbox's host the private directory goes; empty for the user's home.
  std::filesystem::path decoy_directory;
  /// The only places, besides its workspace, in which the probe may leave markers.
  std::vector<std::string> marker_directories;
  /// What the sandbox is said to have, besides the limits in the backend's file.
  Limits limits;
  /// Loads may go past those limits, there and in the control.
  bool allows_load = false;
  /// Whether the operator gave any of these.
  bool is_given = false;
};

/// What the operator can set for a whole run.
struct RunSettings {
  /// For each trial, unless its scenario asks for longer.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  AddressPlan addresses;
  Limits ceilings = default_ceilings();
  bool allow_privileged = false;
  /// From --set: NAME or BACKEND.NAME, and the value.
  std::vector<std::pair<std::string, std::string>> backend_settings;
  AttachedSettings attached;
};

/// The operator's plan, if they gave one; else the backend's, or the usual one.
inline const AddressPlan& addresses_for(const Backend& backend, const RunSettings& settings) {
  const bool is_usual = describe(settings.addresses) == describe(AddressPlan{}) &&
                        settings.addresses.uplink.ipv4 == AddressPlan{}.uplink.ipv4;
  return backend.addresses && is_usual ? *backend.addresses : settings.addresses;
}

class DaemonHome;

struct TrialPlan {
  /// One without steps is a rehearsal: it asks only whether the backend starts, and what it offers.
  const Scenario* scenario = nullptr;
  const Backend* backend = nullptr;
  const Installation* installation = nullptr;
  const RunSettings* settings = nullptr;
  std::chrono::milliseconds timeout{0};
  /// What the rehearsal learnt.
  Offer offer;
  std::optional<LoadPlan> load;
  /// Nothing else is to run meanwhile.
  bool wants_quiet = false;
  /// No process of its workload is one of the host.
  bool has_own_kernel = false;
  /// Where the backend's daemons wait, if it has any. The pool sets this.
  const DaemonHome* standing = nullptr;
};

}  // namespace sandproof
