#include "harness/results/harden/working_copy.h"

#include <algorithm>

#include "common/config_table.h"
#include "common/files.h"
#include "common/secrets.h"
#include "harness/core/backend/settings.h"
#include "harness/core/backend/template.h"
#include "harness/results/findings/toml_text.h"
#include "harness/results/harden/filter.h"
#include "harness/results/redaction/redaction.h"
#include "reports/wording.h"

namespace sandproof::hardening {
namespace {

namespace fs = std::filesystem;
using common::concat;
using findings::Document;
using Strings = std::vector<std::string>;

/// The commands of a backend's file that start or create a sandbox.
std::vector<Document*> launch_commands(Document& backend) {
  std::vector<Document*> commands;
  for (const char* path : {"/command", "/allow_list_command", "/adapter", "/attached/create"}) {
    if (const Document::json_pointer pointer(path); backend.contains(pointer)) {
      commands.push_back(&backend[pointer]);
    }
  }
  return commands;
}

void change_strings(Document& value, const std::function<std::string(std::string)>& change) {
  if (value.is_string()) {
    value = change(value.get<std::string>());
  } else if (value.is_structured()) {
    for (Document& part : value) {
      change_strings(part, change);
    }
  }
}

void list_once(Document& list, const std::string& word) {
  if (std::none_of(list.begin(), list.end(), [&](const Document& each) { return each == word; })) {
    list.push_back(word);
  }
}

/// What was found relative to the file must be found from elsewhere.
void anchor(Document& backend, const fs::path& directory) {
  const Document before = backend;
  const auto make_absolute = [&](Document& program) {
    if (const auto word = program.get<std::string>();
        word.find('/') != std::string::npos && !word.starts_with('/') && !word.starts_with('{')) {
      program = as_template((directory / word).lexically_normal().native());
    }
  };
  for (Document* command : launch_commands(backend)) {
    make_absolute(command->at(0));
  }
  for (const char* key : {"stop_command", "sync_command", "version_command"}) {
    if (backend.contains(key) && !backend[key].empty()) {
      make_absolute(backend[key][0]);
    }
  }
  if (backend.contains("helpers")) {
    std::for_each(backend["helpers"].begin(), backend["helpers"].end(), make_absolute);
  }
  change_strings(backend, [&](std::string text) {
    text = common::replace_all(text, "{backend_dir:json}", common::json_quote(directory.native()));
    text =
        common::replace_all(text, "{backend_dir:shell}", common::shell_quote(directory.native()));
    return common::replace_all(text, "{backend_dir}", as_template(directory.native()));
  });
  if (backend != before && !backend.contains("attached")) {
    list_once(backend["expose"], directory);
  }
}

/// A policy names files relative to itself.
std::string with_absolute_paths(const findings::NamedDocument& document) {
  const auto& [file, extension, text] = document;
  const auto before = findings::read_document(extension, text);
  if (!before || extension != ".toml") {
    return text;
  }
  const fs::path directory = file.parent_path();
  Document after = *before;
  for (const auto& table : after.items()) {
    if (table.key() != "workspace" && table.key() != "environment") {
      change_strings(table.value(), [&](const std::string& name) {
        std::error_code ignored;
        const fs::path path = (directory / name).lexically_normal();
        return !name.empty() && fs::exists(path, ignored) ? as_template(path.native()) : name;
      });
    }
  }
  return findings::write_document(extension, text, after);
}

void write_attachment(const fs::path& source, const fs::path& directory) {
  const fs::path copy = directory / source.filename();
  fs::remove(copy);
  if (source.extension() == ".bpf") {
    write_filter(fs::path(source).replace_extension("json"), copy);
  } else {
    fs::copy_file(source, copy);
  }
}

}  // namespace

WorkingCopy::WorkingCopy(const Backend& as_written, const Backend& as_set)
    : workspace_inside_(as_set.workspace_inside),
      service_(findings::service_of(as_set)),
      engine_(as_set.engine) {
  if (as_written.file.empty()) {
    start_ = {{"version", 1}, {"name", as_set.name}, {"command", as_set.command}};
  } else {
    start_text_ = common::read_user_text(as_written.file, common::ConfigTable::kLargestFile);
    start_ = findings::read_toml(start_text_);
  }
  start_.erase("expose");
  for (const fs::path& path : as_set.expose) {
    if (std::ranges::none_of(as_set.settings, [&](const auto& each) {
          const auto document = findings::document_named_by(each.second, as_set.engine);
          return document && document->file == path;
        })) {
      list_once(start_["expose"], path);
    }
  }
  // These were read from a file that --set named, and which is now taken in.
  for (const auto& [key, names] :
       {std::pair{"allow_list", as_set.wishes.allow_list}, {"handles", as_set.wishes.handles}}) {
    for (const std::string& name : names) {
      list_once(start_[key], name);
    }
  }
  for (const auto& [name, text] : as_set.files) {
    start_["files"][name] = text;
  }
  for (Document* command : launch_commands(start_)) {
    Strings words;
    for (const std::string& word : command->get<Strings>()) {
      // The placeholder stays, for further options.
      const Strings given = findings::with_setting_words({word}, as_set);
      words.insert(words.end(), given.begin(), given.end());
      words.insert(words.end(), given == Strings{word} ? 0 : 1, word);
    }
    *command = words;
  }
  for (const auto& [name, setting] : as_set.settings) {
    take_setting(name, setting);
  }
  anchor(start_, as_written.directory);
  // The new file lies among the reports, which get published.
  for (const char* path : {"/command", "/allow_list_command", "/adapter", "/stop_command",
                           "/attached", "/environment", "/files"}) {
    if (const Document::json_pointer pointer(path); start_.contains(pointer)) {
      change_strings(start_[pointer],
                     std::bind_front(&WorkingCopy::with_settings_for_secrets, this));
    }
  }
  for (const auto& [name, value] : secrets_) {
    start_["settings"][name] = {{"description", "A secret that is kept out of this file"},
                                {"required", true}};
  }
  change_strings(start_, without_secrets);
  start_text_ = without_secrets(findings::rewrite_toml(start_text_, start_));
}

std::string WorkingCopy::with_settings_for_secrets(std::string_view text) {
  constexpr size_t kLetters = 26;
  std::string result;
  while (!text.empty()) {
    std::string line(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(line.size());
    if (const std::string masked = without_secrets(line); masked != line) {
      const std::string_view mask = kSecretMask;
      const size_t begin = masked.find(mask);
      const size_t length =
          line.size() - begin - (masked.size() - masked.rfind(mask) - mask.size());
      const std::string secret = line.substr(begin, length);
      const auto known =
          std::ranges::find_if(secrets_, [&](const auto& each) { return each.second == secret; });
      const std::string name =
          known != secrets_.end()
              ? known->first
              : "secret_" + std::string(1 + secrets_.size() / kLetters,
                                        static_cast<char>('a' + secrets_.size() % kLetters));
      secrets_[name] = secret;
      line.replace(begin, length, concat("{", kSettingPrefix, name, "}"));
    }
    result += line;
  }
  return result;
}

void WorkingCopy::take_setting(const std::string& name, const BackendSetting& setting) {
  Document& entry = start_["settings"][name];
  const std::string placeholder = concat("{", kSettingPrefix, name, "}");
  const bool was_inlined =
      std::ranges::any_of(launch_commands(start_), [&](const Document* command) {
        return std::ranges::count(command->get<Strings>(), placeholder) > 0;
      });
  const auto document = findings::document_named_by(setting, engine_);
  const std::string value = common::join(setting.words, " ");
  const bool is_secret =
      setting.kind <= SettingKind::words &&
      (without_secrets(value) != value || common::names_secret(name, common::Certainty::kLikely));
  if (!setting.selects.empty()) {
    start_["settings"].erase(name);
    return;
  }
  if (setting.kind == SettingKind::words && was_inlined) {
    entry.erase("default");
  } else if (!setting.is_given || is_secret || setting.kind == SettingKind::image ||
             (setting.kind == SettingKind::path && !document)) {
    return;
  } else if (document) {
    const std::string file = concat("own-", name, document->extension);
    start_["files"][file] = with_absolute_paths(*document);
    entry["kind"] =
        common::name_of(setting.kind == SettingKind::path ? SettingKind::text : setting.kind);
    entry["default"] = "{config_dir}/" + file;
    if (engine_ != Engine::none) {
      entry["origin"] = document->file;
    }
  } else if (setting.kind == SettingKind::words) {
    entry["default"] = setting.words;
  } else if (setting.kind == SettingKind::text) {
    entry["default"] = setting.words.front();
  }
  // Any other kind has been read into the backend's files.
  entry.erase("required");
  if (setting.replaces_configuration()) {
    start_.erase("explanation");
  }
  settings_held_.push_back(name);
}

bool WorkingCopy::holds_setting(const std::string& name) const {
  return std::ranges::count(settings_held_, name) > 0;
}

WorkingCopy::Written WorkingCopy::write(const Changes& changes, const fs::path& directory) const {
  Document backend = start_;
  findings::Configuration configuration{.workspace_inside = workspace_inside_, .service = service_};
  if (backend.contains("files")) {
    backend["files"].get_to(configuration.files);
  }
  Strings wrapped;
  for (Document* command : launch_commands(backend)) {
    command->get_to(configuration.command);
    const std::string program = configuration.command.front();
    for (const Change& change : changes) {
      configuration = change.apply(std::move(configuration));
    }
    *command = configuration.command;
    if (configuration.command.front() != program && program != "{argv}") {
      wrapped.push_back(program);
    }
  }
  // A range shows only the programs that the file names first in a command, or as helpers.
  for (const std::string& program : wrapped) {
    list_once(backend["helpers"], program);
  }
  for (const auto& [name, text] : configuration.files) {
    backend["files"][name] = text;
  }
  Strings ids;
  std::ranges::transform(changes, std::back_inserter(ids), &Change::id);
  if (!ids.empty()) {
    const auto name = backend["name"].get<std::string>();
    backend["description"] =
        common::trim(concat(name, ", with these fixes: ", common::join(ids, ", "), ". ",
                            home_advantage({.name = name})));
  }
  fs::create_directories(directory);
  for (const std::string& source : configuration.attachments) {
    write_attachment(source, directory);
  }
  Written written{directory / "backend.toml"};
  for (const auto& [name, value] : secrets_) {
    if (backend.dump().find(concat("{", kSettingPrefix, name, "}")) != std::string::npos) {
      written.secrets[name] = value;
    } else {
      backend["settings"].erase(name);
    }
  }
  common::write_file_atomically(written.file, findings::rewrite_toml(start_text_, backend));
  return written;
}

}  // namespace sandproof::hardening
