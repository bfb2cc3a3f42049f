#include "harness/results/gate/fingerprint.h"

#include <map>

#include "common/text.h"
#include "harness/core/backend/template.h"
#include "harness/core/system/redaction.h"
#include "reports/digest.h"

namespace sandproof::gating {
namespace {

namespace fs = std::filesystem;
using common::concat;
using Parts = std::map<std::string, std::string>;

std::string digest_or_empty(const fs::path& file) {
  const auto digest = sha256::of_file(file);
  return digest ? "sha256:" + *digest : "";
}

/// Two files may have one name.
void add_file_part(Parts& parts, std::string name, const fs::path& file) {
  const std::string digest = digest_or_empty(file);
  while (!digest.empty() && parts.emplace(name, digest).first->second != digest) {
    name += "'";
  }
}

/// The scripts and policies that the backend's file points to.
void add_named_files(Parts& parts, const Backend& backend) {
  constexpr std::string_view kDirectory = "{backend_dir}/";
  std::vector<std::string> words = backend.command;
  words.insert(words.end(), backend.allow_list_command.begin(), backend.allow_list_command.end());
  for (const auto& [name, value] : backend.environment) {
    words.push_back(value);
  }
  for (const std::string& word : words) {
    if (const size_t at = word.find(kDirectory); at != std::string::npos) {
      const std::string name = word.substr(at + kDirectory.size());
      add_file_part(parts, "file " + name, backend.directory / name);
    } else if (word.starts_with("/etc/")) {
      add_file_part(parts, "file " + word, word);
    }
  }
  for (const auto& [name, setting] : backend.settings) {
    if (setting.is_given && setting.kind == SettingKind::oci_config) {
      add_file_part(parts, "setting " + name, expand_text(setting.words.front(), {}));
    }
  }
  for (const fs::path& path : backend.expose) {
    add_file_part(parts, "file " + path.filename().native(), path);
  }
}

std::string catalogue_digest(const Catalogue& catalogue) {
  // Fixtures and the checklist lie beside the shipped scenarios.
  const fs::path shipped = shipped_data("scenarios");
  Parts files;
  for (const auto& entry : fs::recursive_directory_iterator(shipped)) {
    if (entry.is_regular_file()) {
      files[entry.path().lexically_relative(shipped)] = digest_or_empty(entry.path());
    }
  }
  for (const Scenario& scenario : catalogue.scenarios()) {
    if (!scenario.file.native().starts_with(shipped.native())) {
      files["own " + scenario.info.id] = digest_or_empty(scenario.file);
    }
  }
  std::string listing;
  for (const auto& [name, digest] : files) {
    listing += concat(name, " ", digest, "\n");
  }
  return "sha256:" + sha256::of_text(listing);
}

std::string settings_in_words(const std::vector<std::string>& settings) {
  std::vector<std::string> words;
  for (size_t at = 0; at < settings.size(); ++at) {
    if (settings[at] == "--scenarios") {
      ++at;  // The catalogue's digest covers them.
    } else {
      const std::string digest = digest_or_empty(settings[at]);
      words.push_back(digest.empty() ? settings[at] : digest);
    }
  }
  return common::join(redact_command(words), " ");
}

}  // namespace

Fingerprint take_fingerprint(const Results& results, const Backend& backend,
                             const Installation& installation, const Catalogue& catalogue,
                             const std::vector<std::string>& settings) {
  Parts parts = {{"backend command", common::join(results.backend.command, " ")},
                 {"backend file", digest_or_empty(backend.file)},
                 {"backend services", common::join(results.backend.services, ", ")},
                 {"backend version", results.backend.version},
                 {"catalogue", catalogue_digest(catalogue)},
                 {"identity", results.run.identity},
                 {"kernel", results.run.kernel},
                 {"mode", std::string(common::name_of(results.run.mode))},
                 {"options", settings_in_words(settings)},
                 {"sandproof", results.run.sandproof_version}};
  add_named_files(parts, backend);
  for (const auto& [word, path] : installation.programs) {
    if (!word.starts_with("{backend_dir}/") ||
        !parts.contains("file " + word.substr(word.find('/') + 1))) {
      add_file_part(parts, "program " + path.filename().native(), path);
    }
  }
  Fingerprint fingerprint;
  for (const auto& [name, value] : parts) {
    if (!value.empty()) {
      // As a results file gives them back, so that a baseline compares equal.
      fingerprint.push_back({common::printable(name), common::printable(value)});
    }
  }
  return fingerprint;
}

}  // namespace sandproof::gating
