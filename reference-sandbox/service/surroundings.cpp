#include "reference-sandbox/service/surroundings.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/files.h"
#include "common/text.h"
#include "common/units.h"
#include "reference-sandbox/cell/paths.h"

namespace service {

Surroundings Surroundings::of_operator(const std::vector<std::string>& writable) {
  Surroundings own;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string entry = *each;
    own.variables.emplace(entry.substr(0, entry.find('=')), entry.substr(entry.find('=') + 1));
  }
  for (const std::string& path : writable) {
    own.reach.writable.push_back(std::filesystem::weakly_canonical(path));
  }
  return own;
}

std::string Surroundings::variable(const std::string& name) const {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

std::string Surroundings::path(const Table& table, const std::string& key,
                               const std::string& given) const {
  if (given.empty()) {
    table.fail(key, "a path is empty", "Write the path in full.");
  }
  if (!given.starts_with("~/")) {
    return table.directory_of(key) / given.substr(given.starts_with("./") ? 2 : 0);
  }
  if (!variable("HOME").starts_with('/')) {
    table.fail(key, "\"~\" is used, but HOME is not set", "Write the path in full.");
  }
  return variable("HOME") + given.substr(1);
}

void Surroundings::require_fixed(const Table& table, const std::string& key,
                                 const std::string& path) const {
  if (reach.can_change(path)) {
    table.fail(
        key, "the workload could change " + path,
        common::concat("Keep it outside the workspace and every other writable path.",
                       key == "command" ? " If it is only data, list it in \"shares\"." : ""));
  }
}

std::string Surroundings::trusted_path(const Table& table, const std::string& key) const {
  std::string found = path(table, key, table.text(key));
  require_fixed(table, key, found);
  return found;
}

std::string Surroundings::secret_in_file(const Table& table, const std::string& key) const {
  const std::string file = trusted_path(table, key);
  if (reach.can_read(file)) {
    table.fail(key, "the cell could read the secret in " + file,
               "Keep it out of the inputs and of every path that the cell is shown.");
  }
  try {
    return common::read_user_text(file, 64 * common::kKiB);
  } catch (const common::Error& error) {
    table.fail(key, error.what(), "Name a readable file that holds only the secret.");
  }
}

void Surroundings::require_unpassed(const Table& table, const std::string& key,
                                    std::string_view secret) const {
  for (const std::string& name : passed) {
    if (variable(name).find(secret) != std::string::npos) {
      table.fail(key, "the cell is given the variable " + name + ", which holds a secret",
                 "Take it out of [environment].");
    }
  }
}

common::Command Surroundings::command(const Table& table, const std::string& key,
                                      const std::string& directory,
                                      const std::vector<std::string>& shared) const {
  namespace fs = std::filesystem;
  std::vector<std::string> words = table.texts(key);
  if (words.empty() || words.front().empty()) {
    table.fail(key, "the command is empty", "Write " + key + R"( = ["program", "word"].)");
  }
  Variables safe = reach.safe_variables(variables);
  // The launcher's other variables may hold the task's secrets.
  std::erase_if(safe,
                [](const auto& each) { return each.first != "PATH" && each.first != "HOME"; });

  std::string program = path(table, key, words.front());
  const auto can_run = [](const std::string& file) {
    return ::access(file.c_str(), X_OK) == 0 && fs::is_regular_file(file);
  };
  for (const std::string& place : common::split(safe.at("PATH"), ':')) {
    if (const auto file = cell::child_of(place, words.front());
        words.front().find('/') == std::string::npos && can_run(file)) {
      program = file;
      break;
    }
  }
  require_fixed(table, key, program);
  if (!can_run(program)) {
    table.fail(
        key,
        common::shorten(words.front(), 200) + " cannot be run: there is no program of that name",
        "Install it where the cell cannot write, or give its full path.");
  }
  words.front() = program;
  // Any word may be a script, or a file of settings.
  for (std::string& word : std::span(words).subspan(1)) {
    if (word.starts_with("./") || word.starts_with("../") || word.starts_with("~/")) {
      word = path(table, key, word);
    }
    const fs::path named =
        fs::path(directory) / word.substr(word.starts_with('-') ? word.find('=') + 1 : 0);
    if (std::ranges::none_of(shared, [&](const fs::path& each) {
          return (each / "").lexically_normal() == (named / "").lexically_normal();
        })) {
      require_fixed(table, key, named);
    }
  }
  return {.words = std::move(words), .variables = assignments(safe), .directory = directory};
}

std::vector<std::string> assignments(const Variables& variables) {
  std::vector<std::string> all;
  all.reserve(variables.size());
  for (const auto& [name, value] : variables) {
    all.push_back(common::concat(name, "=", value));
  }
  return all;
}

}  // namespace service
