#pragma once

#include <set>

#include "common/config_table.h"
#include "harness/core/backend/backend.h"
#include "harness/core/backend/template.h"

// What a backend's file leaves to the operator, and what follows from the placeholders in use.
namespace sandproof {

using SettingAssignments = std::vector<std::pair<std::string, std::string>>;

/// Reads the table [settings]. Throws InputError.
std::map<std::string, BackendSetting> read_settings(const common::ConfigTable& top);

/// Splits NAME=VALUE. Throws InputError.
std::pair<std::string, std::string> parse_assignment(const std::string& text);

/// The setting that a key of --set names; nothing if it is for another backend.
std::optional<std::string> setting_name_in(const std::string& key, const Backend& backend);

/// The backend with the values of --set. One given as OTHER.NAME is for another backend, and is
/// passed over. Throws InputError for an unknown name, a bad value, or a lacking required one.
Backend with_settings(Backend backend, const SettingAssignments& assignments);

/// Those in the templates, and in the settings that these name.
std::set<std::string> placeholders_reached(const Backend& backend,
                                           std::vector<std::string> templates);

/// Sets the backend's placeholders, and the services and limits that they connect.
void note_placeholders(Backend& backend);

/// `values`, with those of the backend's settings, which may use them.
TemplateValues with_setting_values(const Backend& backend, TemplateValues values);

}  // namespace sandproof
