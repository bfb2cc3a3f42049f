#include "harness/results/findings/configuration.h"

#include <algorithm>

#include "common/config_table.h"
#include "common/files.h"
#include "harness/core/backend/engine_file.h"
#include "harness/core/backend/settings.h"
#include "harness/core/backend/template.h"
#include "harness/results/findings/document.h"
#include "harness/results/redaction/redaction.h"

namespace sandproof::findings {
namespace {

void remember_secrets_of(const Document& value) {
  if (value.is_string()) {
    remember_secrets_in({value.get<std::string>()});
  }
  if (!value.is_structured()) {
    return;
  }
  for (const auto& item : value.items()) {
    remember_secrets_of(item.value());
    // A key in capitals is a variable's name.
    if (item.value().is_string() && std::ranges::none_of(item.key(), ::islower)) {
      remember_secrets_in({"--setenv", item.key(), item.value().get<std::string>()});
    }
  }
}

}  // namespace

std::vector<std::string> with_setting_words(const std::vector<std::string>& command,
                                            const Backend& backend) {
  std::vector<std::string> words;
  for (const std::string& word : command) {
    const auto setting = std::ranges::find_if(backend.settings, [&](const auto& each) {
      return word == common::concat("{", kSettingPrefix, each.first, "}") &&
             each.second.kind == SettingKind::words;
    });
    std::ranges::copy(setting == backend.settings.end() ? std::vector{word} : setting->second.words,
                      std::back_inserter(words));
  }
  return words;
}

std::optional<NamedDocument> document_named_by(const BackendSetting& setting, Engine engine) {
  if (!setting.is_given ||
      (setting.kind != SettingKind::path && setting.kind < SettingKind::toml_config)) {
    return std::nullopt;
  }
  const std::filesystem::path file = expand_text(setting.words.front(), {});
  if (engine != Engine::none && setting.kind >= SettingKind::json_config) {
    const std::string text =
        as_template(write_document(".json", "", load_engine_file(file, engine)));
    return NamedDocument{file, ".json", text};
  }
  const std::string extension = setting.kind == SettingKind::toml_config ? ".toml"
                                : setting.kind == SettingKind::json_config
                                    ? ".json"
                                    : file.extension().native();
  std::error_code failure;
  if (std::filesystem::file_size(file, failure) > common::ConfigTable::kLargestFile ||
      (extension != ".toml" && extension != ".json")) {
    return std::nullopt;
  }
  return NamedDocument{
      file, extension,
      as_template(common::read_user_text(file, common::ConfigTable::kLargestFile))};
}

std::string service_of(const Backend& backend) {
  const auto service = backend.settings.find("service");
  return service == backend.settings.end() ? "" : common::join(service->second.words, "");
}

Configuration configuration_of(const Backend& backend) {
  const bool creates = backend.attached && !backend.attached->create.empty();
  Configuration configuration{
      .command = with_setting_words(creates ? backend.attached->create : backend.command, backend),
      .files = backend.files,
      .workspace_inside = backend.workspace_inside,
      .service = service_of(backend)};
  for (const auto& [name, setting] : backend.settings) {
    if (const auto document = document_named_by(setting, backend.engine)) {
      // Findings point at the user's file, not at the copy with a check's grants.
      configuration.files.erase(setting.granted_file);
      configuration.files[document->file.stem().native() + document->extension] = document->text;
    }
  }
  remember_secrets_in(configuration.command);
  remember_secrets_in(backend.allow_list_command);
  for (const auto& [name, value] : backend.environment) {
    remember_secrets_in({"--setenv", name, value});
  }
  for (const auto& [name, text] : configuration.files) {
    remember_secrets_of(read_document(name, text).value_or(Document()));
  }
  return configuration;
}

}  // namespace sandproof::findings
