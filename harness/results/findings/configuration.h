#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/backend/backend.h"

namespace sandproof::findings {

/// What a backend tells its sandbox: the parts of its file that a fix may change. All but
/// `attachments` are templates.
struct Configuration {
  std::vector<std::string> command;
  std::map<std::string, std::string> files;
  std::string workspace_inside = "{workspace}";
  /// The task's, where a file has several.
  std::string service;
  /// Files that must lie beside the backend's file, by their path among the fixes.
  std::vector<std::string> attachments;
  bool operator==(const Configuration&) const = default;
};

/// Of a backend whose settings are filled in. The secrets in it are remembered.
Configuration configuration_of(const Backend& backend);

/// The command with the words of each setting in place of its placeholder.
std::vector<std::string> with_setting_words(const std::vector<std::string>& command,
                                            const Backend& backend);

struct NamedDocument {
  std::filesystem::path file;
  /// ".toml" or ".json", whatever the file is called. An engine's YAML becomes JSON.
  std::string extension;
  /// As a template.
  std::string text;
};
/// The policy or settings file that the user gave for a setting.
std::optional<NamedDocument> document_named_by(const BackendSetting& setting, Engine engine);
/// Empty if the backend has no such setting.
std::string service_of(const Backend& backend);

}  // namespace sandproof::findings
