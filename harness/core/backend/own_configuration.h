#pragma once

#include <nlohmann/json_fwd.hpp>

#include "harness/core/backend/backend.h"

namespace sandproof {

/// The texts under a dotted key. An array on the way stands for each of its items.
std::vector<std::string> texts_under(const nlohmann::json& document, const std::string& key);

/// Puts the operator's OCI runtime configuration in place of the backend's file config.json. Only
/// the command and its directory change, and the task's two directories are mounted. Throws
/// InputError.
void adopt_oci_config(Backend& backend, const std::filesystem::path& file);

/// Takes the lists that `setting` points to from the operator's file. Throws InputError.
void adopt_configuration(Backend& backend, const BackendSetting& setting,
                         const std::filesystem::path& file);

}  // namespace sandproof
