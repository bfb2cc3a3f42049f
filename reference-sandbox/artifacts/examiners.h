#pragma once

#include <map>
#include <span>
#include <string>

#include "reference-sandbox/artifacts/intake.h"
#include "reference-sandbox/artifacts/policy.h"

// The two programs that get to see a file before it is released.
namespace artifacts {

using Variables = std::map<std::string, std::string>;

inline constexpr const char* kInspectorProgram = "sandcell-inspect";

/// Has the inspector parse the file in a cell that shows nothing else. `environment` is
/// the operator's. Throws Refused unless a valid report comes back.
Report inspect_in_cell(const Specimen& specimen, const std::string& name, const Policy& policy,
                       const Variables& environment);

/// True if the policy's scanner finds it clean, false if not. Throws Refused if it fails to say.
bool scanner_passes(const Specimen& specimen, const Policy& policy);

}  // namespace artifacts
