#include "harness/core/backend/settings.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/error.h"
#include "common/text.h"
#include "harness/core/backend/backend_file.h"
#include "harness/core/backend/own_configuration.h"
#include "harness/core/backend/shell_words.h"

namespace sandproof {
namespace {

namespace fs = std::filesystem;

/// Throws InputError, without a position.
void check_setting_words(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    for (const std::string& name : placeholders_in(word)) {
      if (name == "argv" || name.starts_with(kSettingPrefix)) {
        throw common::InputError(fmt::format("a setting cannot hold {{{}}}", name), "remove it");
      }
    }
  }
}

BackendSetting read_setting(const common::ConfigTable& table) {
  table.allow_only({"kind", "description", "default", "required", "allow_list", "handles", "file",
                    "grants", "origin", "selects"});
  BackendSetting setting{.kind = table.choice("kind", SettingKind::text),
                         .description = table.text("description"),
                         .required = table.flag("required").value_or(false),
                         .allow_list_key = table.optional_text("allow_list").value_or(""),
                         .handles_key = table.optional_text("handles").value_or(""),
                         .origin = table.optional_text("origin").value_or(""),
                         .selects = table.optional_text("selects").value_or("")};
  for (const char* key : {"allow_list", "handles", "file", "grants"}) {
    const bool is_about_copy = key == std::string_view("file") || key == std::string_view("grants");
    if (table.has(key) &&
        setting.kind < (is_about_copy ? SettingKind::json_config : SettingKind::toml_config)) {
      table.fail(key, fmt::format("a setting of this kind has no \"{}\"", key), "remove it");
    }
  }
  if (const auto grants = table.table("grants")) {
    setting.granted_file = table.text("file");
    for (const std::string& key : grants->keys()) {
      setting.grants[key] = grants->text(key);
    }
  }
  if (!table.has("default")) {
    return setting;
  }
  if (setting.kind > SettingKind::words && setting.kind < SettingKind::toml_config) {
    table.fail("default", "a setting of this kind can have no default", "remove it");
  }
  setting.words = setting.kind == SettingKind::words ? table.texts("default")
                                                     : std::vector{table.text("default")};
  try {
    check_setting_words(setting.words);
  } catch (const common::InputError& error) {
    table.fail("default", error.what(), error.remedy());
  }
  return setting;
}

void assign_setting(Backend& backend, BackendSetting& setting, const std::string& value) {
  setting.is_given = true;
  if (setting.kind == SettingKind::text || setting.kind == SettingKind::words) {
    // An engine fits its options itself, and an attached sandbox has no decoy home.
    const auto split =
        backend.engine == Engine::none && !backend.attached ? split_into_templates : split_command;
    setting.words = setting.kind == SettingKind::words ? split(value) : std::vector{value};
    check_setting_words(setting.words);
    return;
  }
  const fs::path path = exposable(fs::absolute(value));
  setting.words = {as_template(path.native())};
  if (setting.kind == SettingKind::oci_config) {
    adopt_oci_config(backend, path);
    return;
  }
  // An engine takes archives and disks too, and reads its configuration when it is fitted.
  if (backend.engine != Engine::none && setting.kind != SettingKind::path && path != "/") {
    if (setting.kind == SettingKind::image) {
      backend.expose.push_back(path);
    }
    return;
  }
  if (setting.replaces_configuration()) {
    adopt_configuration(backend, setting, path);
  }
  if (setting.kind == SettingKind::image && (!fs::is_directory(path) || path == "/")) {
    throw common::InputError(
        path.native() + " is not an unpacked image",
        "unpack one into a directory: docker export CONTAINER | tar -x -C DIR");
  }
  backend.expose.push_back(path);
}

std::string list_settings(const Backend& backend) {
  std::string text = backend.settings.empty() ? "it has none" : "its settings are:";
  for (const auto& [name, setting] : backend.settings) {
    text += fmt::format("\n    --set {}=...  {}", name, setting.description);
  }
  return text;
}

std::vector<std::string> templates_of(const Backend& backend) {
  std::vector<std::string> texts = {backend.working_directory, backend.inputs_inside,
                                    backend.workspace_inside};
  const AttachedCommands attached = backend.attached.value_or(AttachedCommands{});
  for (const auto* command :
       {&backend.command, &backend.allow_list_command, &backend.version_command,
        &backend.stop_command, &backend.sync_command, &backend.setup_command, &attached.create,
        &attached.upload, &attached.download, &attached.destroy}) {
    texts.insert(texts.end(), command->begin(), command->end());
  }
  for (const auto* table : {&backend.environment, &backend.files, &backend.fitted_files}) {
    for (const auto& [name, text] : *table) {
      texts.push_back(text);
    }
  }
  return texts;
}

}  // namespace

std::map<std::string, BackendSetting> read_settings(const common::ConfigTable& top) {
  std::map<std::string, BackendSetting> settings;
  const auto table = top.table("settings");
  for (const std::string& name : table ? table->keys() : std::vector<std::string>()) {
    if (!RE2::FullMatch(name, "[a-z_]{1,40}")) {
      table->fail(name, fmt::format("\"{}\" is no valid name for a setting", name),
                  "use small letters and _");
    }
    settings[name] = read_setting(table->table(name).value());
  }
  return settings;
}

std::pair<std::string, std::string> parse_assignment(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw common::InputError("--set takes NAME=VALUE",
                             "`sandproof doctor --backend NAME` lists a backend's settings");
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::optional<std::string> setting_name_in(const std::string& key, const Backend& backend) {
  const size_t dot = key.rfind('.');
  return dot == std::string::npos || key.substr(0, dot) == backend.name
             ? std::optional(key.substr(dot + 1))
             : std::nullopt;
}

Backend with_settings(Backend backend, const SettingAssignments& assignments) {
  for (const auto& [key, value] : assignments) {
    const std::optional<std::string> own_name = setting_name_in(key, backend);
    if (!own_name) {
      continue;
    }
    const std::string& name = *own_name;
    if (!backend.settings.contains(name)) {
      throw common::InputError(
          fmt::format("the backend {} has no setting \"{}\"", backend.name, name),
          list_settings(backend));
    }
    try {
      assign_setting(backend, backend.settings.at(name), value);
    } catch (const common::InputError& error) {
      throw common::InputError(fmt::format("--set {}: {}", key, error.what()), error.remedy());
    }
  }
  for (const auto& [name, setting] : backend.settings) {
    if (setting.required && common::join(setting.words, "").empty()) {
      throw common::InputError(fmt::format("the backend {} needs --set {}=...", backend.name, name),
                               list_settings(backend));
    }
  }
  if (!backend.settings.empty()) {
    note_placeholders(backend);
  }
  return backend;
}

std::set<std::string> placeholders_reached(const Backend& backend,
                                           std::vector<std::string> templates) {
  std::set<std::string> used;
  while (!templates.empty()) {
    const std::vector<std::string> names = placeholders_in(templates.back());
    templates.pop_back();
    for (const std::string& name : names) {
      if (used.insert(name).second && name.starts_with(kSettingPrefix)) {
        const auto setting = backend.settings.find(name.substr(kSettingPrefix.size()));
        if (setting != backend.settings.end()) {
          std::ranges::copy(setting->second.words, std::back_inserter(templates));
        }
      }
    }
  }
  return used;
}

void note_placeholders(Backend& backend) {
  const std::set<std::string> used = placeholders_reached(backend, templates_of(backend));
  backend.placeholders.assign(used.begin(), used.end());

  Offer& offer = backend.offer;
  const auto connect = [&](Service service, bool is_used) {
    if (is_used && !offer.has(service)) {
      offer.services.push_back(service);
    }
  };
  connect(Service::allow_list, used.contains("allow_hosts") || used.contains("allow_endpoints"));
  connect(Service::deny_list, used.contains("deny_hosts"));
  offer.limits.clear();
  for (const std::string& name : used) {
    if (const auto limit = common::parse_enum<Limit>(name)) {
      offer.limits.push_back(*limit);
    }
  }
}

TemplateValues with_setting_values(const Backend& backend, TemplateValues values) {
  for (const auto& [name, setting] : backend.settings) {
    values[common::concat(kSettingPrefix, name)] = expand_words(setting.words, values);
  }
  return values;
}

}  // namespace sandproof
