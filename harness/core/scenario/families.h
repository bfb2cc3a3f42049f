#pragma once

#include <memory>
#include <span>

#include "harness/core/scenario/family.h"

namespace sandproof {

class Decoy;
class TrialContext;

/// Kinds of decoy and actions that belong together, in a directory of their own.
struct Family {
  std::vector<DecoyKind> kinds;
  /// Those of its kinds that are a machine of the decoy network, as a site is.
  std::vector<DecoyKind> hosted_kinds;
  DecoyKindSpec (*decoy_spec)(DecoyKind kind) = nullptr;
  std::unique_ptr<Decoy> (*plant)(TrialContext& context, const DecoySpec& spec) = nullptr;
  std::vector<ActionSpec> actions;
  /// Checks a loaded script, and adds the services that it implies. Called for every scenario.
  void (*complete)(const common::ConfigTable& top, Scenario& scenario) = nullptr;
};

std::span<const Family> families();
/// Null for a kind that is in none.
const Family* family_of(DecoyKind kind);
/// Whether the decoy network has a server for it.
bool is_hosted(DecoyKind kind);

Family credential_family();
Family tool_family();
Family artifact_family();
Family audit_family();
Family injection_family();
Family cost_family();

}  // namespace sandproof
