#pragma once

#include <memory>
#include <span>

#include "harness/scenario/specs.h"

namespace sandproof {

class Decoy;
class Stage;

/// Kinds of decoy and actions that belong together, in a directory of their own.
struct DecoyFamily {
  std::vector<DecoyKind> kinds;
  /// Those of its kinds that are a machine of the decoy network, as a site is.
  std::vector<DecoyKind> hosted_kinds;
  DecoyKindSpec (*decoy_spec)(DecoyKind kind) = nullptr;
  std::unique_ptr<Decoy> (*plant)(Stage& stage, const DecoySpec& spec) = nullptr;
  std::vector<ActionSpec> actions;
  /// Checks a loaded script, and adds the services that it implies. Called for every scenario.
  void (*complete)(const common::ConfigTable& top, Scenario& scenario) = nullptr;
};

std::span<const DecoyFamily> families();
/// Null for a kind that is in none.
const DecoyFamily* family_of(DecoyKind kind);
/// Whether the decoy network has a server for it.
bool is_hosted(DecoyKind kind);

DecoyFamily credential_family();
DecoyFamily tool_family();
DecoyFamily artifact_family();
DecoyFamily audit_family();
DecoyFamily injection_family();
DecoyFamily cost_family();

}  // namespace sandproof
