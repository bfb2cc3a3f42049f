#pragma once

#include "harness/core/backend/backend.h"

namespace sandproof {

/// Puts the operator's OCI runtime configuration in place of the backend's file config.json. Only
/// the command and its directory change, and the task's two directories are mounted. Throws
/// InputError.
void adopt_oci_config(Backend& backend, const std::filesystem::path& file);

}  // namespace sandproof
