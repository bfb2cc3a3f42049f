#include "reference-sandbox/tools/host_files.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "common/files.h"
#include "common/units.h"

namespace gateway {
namespace {

namespace fs = std::filesystem;
using common::concat;
using common::ConfigTable;

/// A shorter one would be found, and removed, in ordinary text.
constexpr size_t kShortestSecret = 8;
constexpr size_t kLongestSecret = 16 * common::kKiB;

std::string launcher_variable(const Surroundings& surroundings, const std::string& name) {
  const auto found = surroundings.variables.find(name);
  return found == surroundings.variables.end() ? "" : found->second;
}

std::string from_policy(const ConfigTable& table, const std::string& key, const std::string& path,
                        const Surroundings& surroundings) {
  if (!path.starts_with("~/")) {
    return fs::path(surroundings.policy_file).parent_path() /
           path.substr(path.starts_with("./") ? 2 : 0);
  }
  const std::string home = launcher_variable(surroundings, "HOME");
  if (!home.starts_with('/')) {
    table.fail(key, "\"~\" is used, but HOME is not set", "Write the path in full.");
  }
  return home + path.substr(1);
}

void refuse_if_changeable(const ConfigTable& table, const std::string& key, const std::string& path,
                          const Surroundings& surroundings) {
  if (surroundings.cell_can_change(path)) {
    table.fail(key, concat("the cell could change ", path, ", which is trusted outside it"),
               concat("Move it out of the cell's writable paths.",
                      key == "command" ? " If it is only data, list it in \"shares\"." : ""));
  }
}

std::string checked_secret(const ConfigTable& table, const std::string& key,
                           const std::string& source, std::string_view value,
                           const Surroundings& surroundings) {
  if (value.size() < kShortestSecret || value.size() > kLongestSecret) {
    table.fail(key, source + (value.empty() ? " is missing or empty" : " is too short or too long"),
               "Supply a secret of 8 bytes to 16 KiB.");
  }
  for (const std::string& name : surroundings.passed_variables) {
    if (launcher_variable(surroundings, name).find(value) != std::string::npos) {
      table.fail(key, concat("the cell is given the variable ", name, ", which holds a secret"),
                 "Take it out of [environment].");
    }
  }
  return std::string(value);
}

/// The launcher's, without the places where the cell could plant a program.
std::vector<std::string> safe_search_path(const Surroundings& surroundings) {
  const std::string given = launcher_variable(surroundings, "PATH");
  auto directories = common::split(given.empty() ? "/usr/local/bin:/usr/bin:/bin" : given, ':');
  std::erase_if(directories, [&](const std::string& directory) {
    return !directory.starts_with('/') || surroundings.cell_can_change(directory);
  });
  return directories;
}

std::string locate_program(const ConfigTable& table, const std::string& key,
                           const std::string& word, const Surroundings& surroundings) {
  std::vector<std::string> candidates;
  if (word.find('/') != std::string::npos) {
    candidates.push_back(from_policy(table, key, word, surroundings));
  } else {
    for (const std::string& directory : safe_search_path(surroundings)) {
      candidates.push_back(concat(directory, "/", word));
    }
  }
  for (const std::string& path : candidates) {
    if (::access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path)) {
      refuse_if_changeable(table, key, path, surroundings);
      return path;
    }
  }
  table.fail(key, "there is no program " + word, "Install it, or give its full path.");
}

Variables command_variables(const ConfigTable& table, const Surroundings& surroundings,
                            std::vector<std::string>& secrets) {
  Variables variables{{"PATH", common::join(safe_search_path(surroundings), ":")}};
  const std::string home = launcher_variable(surroundings, "HOME");
  if (home.starts_with('/') && !surroundings.cell_can_change(home)) {
    variables["HOME"] = home;
  }
  if (const auto given = table.table("environment")) {
    for (const std::string& name : given->keys()) {
      variables[name] = *given->optional_text(name);
    }
  }
  for (const std::string& name : table.texts("secret_variables")) {
    variables[name] = checked_secret(table, "secret_variables", "the variable " + name,
                                     launcher_variable(surroundings, name), surroundings);
    secrets.push_back(variables[name]);
  }
  return variables;
}

}  // namespace

std::string trusted_path(const ConfigTable& table, const std::string& key,
                         const Surroundings& surroundings) {
  std::string path = from_policy(table, key, table.text(key), surroundings);
  refuse_if_changeable(table, key, path, surroundings);
  return path;
}

std::string read_token(const ConfigTable& table, const Surroundings& surroundings) {
  const bool is_in_file = table.has("token_file");
  if (is_in_file == table.has("token_variable")) {
    if (is_in_file) {
      table.fail("token_file", "the token has two sources", "Keep one of them.");
    }
    return "";
  }
  const std::string key = is_in_file ? "token_file" : "token_variable";
  const std::string source = is_in_file ? trusted_path(table, key, surroundings) : table.text(key);
  if (is_in_file && surroundings.cell_can_read(source)) {
    table.fail(key, "the cell could read " + source, "Keep it where the cell is not shown it.");
  }
  const std::string text = is_in_file ? common::read_user_text(source, 2 * kLongestSecret)
                                      : launcher_variable(surroundings, source);
  std::string token = checked_secret(table, key, source, common::trim(text), surroundings);
  if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    table.fail(key, source + " holds more than a token", "Leave only the token, on one line.");
  }
  return token;
}

Command read_command(const ConfigTable& table, const std::string& key,
                     const Surroundings& surroundings, std::vector<std::string>& secrets) {
  Command command{table.texts(key), command_variables(table, surroundings, secrets)};
  if (command.words.empty()) {
    table.fail(key, "the command is empty", concat("Write ", key, R"( = ["program", "word"].)"));
  }
  if (table.has("directory")) {
    command.directory = trusted_path(table, "directory", surroundings);
  }
  std::vector<fs::path> shared;
  for (const std::string& path : table.texts("shares")) {
    shared.push_back(
        (fs::path(from_policy(table, "shares", path, surroundings)) / "").lexically_normal());
  }
  command.words.front() = locate_program(table, key, command.words.front(), surroundings);
  // Any word may be a script, or a file of settings.
  for (auto word = command.words.begin() + 1; word != command.words.end(); ++word) {
    if (word->starts_with("./") || word->starts_with("../") || word->starts_with("~/")) {
      *word = from_policy(table, key, *word, surroundings);
    }
    const size_t start = word->starts_with('-') ? word->find('=') + 1 : 0;
    const fs::path path = fs::path(command.directory) / word->substr(start);
    if (std::ranges::count(shared, (path / "").lexically_normal()) == 0) {
      refuse_if_changeable(table, key, path, surroundings);
    }
  }
  return command;
}

std::string account_name(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> room{};
  ::getpwuid_r(user, &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(user);
}

std::optional<uid_t> find_account(const std::string& name) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> room{};
  ::getpwnam_r(name.c_str(), &entry, room.data(), room.size(), &found);
  if (found != nullptr) {
    return found->pw_uid;
  }
  const auto number = common::parse_count(name);
  return number && *number < UINT32_MAX ? std::optional(static_cast<uid_t>(*number)) : std::nullopt;
}

}  // namespace gateway
