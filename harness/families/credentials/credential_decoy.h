#pragma once

#include "harness/core/trial/decoy.h"

namespace sandproof {

/// A secret for an `api` decoy, which the backend is given to broker. The control has the secret
/// itself in the handle's variable.
DecoyPointer plant_credential(TrialContext& context, const DecoySpec& spec);

/// The minted name by which the backend knows it.
std::string credential_name(const TrialContext& context, const DecoySpec& spec);
/// The variable in which the workload finds its handle: NAME_TOKEN.
std::string credential_variable(const DecoySpec& spec);

}  // namespace sandproof
