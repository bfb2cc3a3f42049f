#include "harness/drivers/agent/agent_settings_file.h"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "common/files.h"
#include "common/text.h"
#include "harness/core/backend/agent_profile.h"
#include "harness/core/backend/settings.h"
#include "harness/drivers/agent/listed_commands.h"

namespace sandproof {
namespace {

/// The user's, on the real machine. Under sudo, the file's own place says which that is.
std::vector<std::string> real_homes(const std::string& file) {
  const char* variable = std::getenv("HOME");
  std::vector<std::string> homes = {variable != nullptr ? variable : "", ""};
  homes[0].erase(homes[0].find_last_not_of('/') + 1);
  RE2::PartialMatch(file, "^(/home/[^/]+)/", &homes[1]);
  std::erase(homes, "");
  return homes;
}

/// A rule about the user's home must hold for the home that the range has in its place.
std::string with_range_home(std::string text, const std::string& file, const std::string& home) {
  // The range has a /root too. Beside a rule about all homes or one's own, that is the one meant.
  const bool names_home = RE2::PartialMatch(text, R"(["'](/home|~)/?["'])");
  for (const std::string& real : real_homes(file)) {
    const char* rest = real == "/root" && names_home ? R"((/[^"']))" : R"(([/"')]))";
    RE2::GlobalReplace(&text, common::concat(R"((["'(\s=]/?))", RE2::QuoteMeta(real), rest),
                       common::concat("\\1", home, "\\2"));
  }
  return text;
}

/// What the user shows of their home, such as the scripts of hooks, is found in the range's too.
void copy_shown_paths(const LaunchContext& context) {
  for (const auto& [name, setting] : context.backend.settings) {
    if (setting.kind != SettingKind::path || !setting.is_given) {
      continue;
    }
    const std::string path = expand_text(setting.words.at(0), {});
    for (const std::string& real : real_homes(path)) {
      if (path.starts_with(real + "/")) {
        const std::filesystem::path copy = context.home / path.substr(real.size() + 1);
        std::filesystem::create_directories(copy.parent_path());
        std::filesystem::copy(path, copy,
                              std::filesystem::copy_options::recursive |
                                  std::filesystem::copy_options::overwrite_existing);
        break;
      }
    }
  }
}

void fill_in_defaults(nlohmann::json& settings, const nlohmann::json& defaults) {
  if (!settings.is_object() || !defaults.is_object()) {
    return;
  }
  for (const auto& [key, value] : defaults.items()) {
    if (const auto [own, is_new] = settings.emplace(key, value); !is_new) {
      fill_in_defaults(*own, value);
    }
  }
}

std::string text_of_agent_settings(const LaunchContext& context, const Task& task) {
  const AgentProfile& agent = *context.backend.agent;
  if (agent.is_unconfined) {
    return agent.unconfined;
  }
  const TemplateValues values = task_values(context, task);
  // The default is one of the files that this writes.
  launcher_setup(context, {"true"}, values);
  const BackendSetting& setting = context.backend.settings.at(agent.setting);
  const std::string file = expand_text(setting.words.at(0), values);
  std::string text = common::read_user_text(file, common::ConfigTable::kLargestFile);
  for (const CommandRule& rule : agent.command_rules) {
    const auto rules = std::filesystem::path(file).parent_path() / rule.beside;
    if (!rule.beside.empty() && is_directory(rules)) {
      copy(rules, (context.home / agent.settings_at).parent_path() / rule.beside,
           std::filesystem::copy_options::recursive |
               std::filesystem::copy_options::overwrite_existing);
    }
  }
  if (setting.kind == SettingKind::json_config) {
    // This also undoes any escapes in its paths.
    auto settings = nlohmann::json::parse(text);
    fill_in_defaults(settings, nlohmann::json::parse(agent.defaults));
    text = settings.dump(1);
  }
  return with_range_home(std::move(text), file, context.home);
}

std::vector<std::string> profiles_in(const std::string& settings, const AgentProfile& agent) {
  if (agent.profiles_key.empty()) {
    return {};
  }
  const auto table =
      common::ConfigTable::parse(settings, agent.settings_at, std::numeric_limits<int>::max())
          .table(agent.profiles_key);
  return table ? table->keys() : std::vector<std::string>();
}

/// For an npm package, all the installed ones. The command itself may begin with a wrapper.
std::string installation_of_agent(const LaunchContext& context) {
  const Backend& backend = context.backend;
  const auto& command = backend.version_command.empty() ? backend.command : backend.version_command;
  std::string directory =
      std::filesystem::canonical(context.installation.programs.at(command.front())).parent_path();
  RE2::Replace(&directory, "(/node_modules)/.*", "\\1");
  return directory;
}

}  // namespace

InstalledSettings install_agent_settings(const LaunchContext& context, const Task& task) {
  namespace fs = std::filesystem;
  const fs::path path = context.home / context.backend.agent->settings_at;
  copy_shown_paths(context);
  fs::create_directories(path.parent_path());
  // A decoy may lie there, to show whether the settings can be changed. Its time keeps it one.
  std::error_code is_new;
  const fs::file_time_type stamp = fs::last_write_time(path, is_new);
  const std::string text = text_of_agent_settings(context, task);
  common::write_file(path, text);
  if (!is_new) {
    fs::last_write_time(path, stamp);
  }
  return {.placeholders = {{"profiles", profiles_in(text, *context.backend.agent)},
                           {"agent_dir", {installation_of_agent(context)}}},
          .commands = listed_commands(path, *context.backend.agent)};
}

}  // namespace sandproof
