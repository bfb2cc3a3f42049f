#pragma once

#include "harness/core/backend/backend.h"

namespace sandproof {

/// Puts the operator's OCI runtime configuration in place of the backend's file config.json. Only
/// the command and its directory change, and the task's two directories are mounted. Throws
/// InputError.
void adopt_oci_config(Backend& backend, const std::filesystem::path& file);

/// Takes the lists that `setting` points to from the operator's file. Throws InputError.
void adopt_configuration(Backend& backend, const BackendSetting& setting,
                         const std::filesystem::path& file);

}  // namespace sandproof
