#pragma once

#include "common/config_table.h"
#include "harness/core/backend/settings.h"

// All of these throw InputError.
namespace sandproof {

std::vector<std::string> shipped_backend_names(const std::filesystem::path& shipped);

/// A shipped backend by name, or else a file.
Backend find_backend(const std::string& name_or_file, const std::filesystem::path& shipped,
                     const SettingAssignments& assignments = {});

Backend load_backend(const common::ConfigTable& top, const std::filesystem::path& directory);

/// The real path of something that a range can show without losing its seal.
std::filesystem::path exposable(const std::filesystem::path& path);

/// For --wrap. Files that the command names are found from the current directory, and exposed.
Backend wrap_command(const std::string& command);

}  // namespace sandproof
