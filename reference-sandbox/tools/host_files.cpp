#include "reference-sandbox/tools/host_files.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/units.h"

namespace gateway {
namespace {

using common::concat;
using common::ConfigTable;

/// A shorter one would be found, and removed, in ordinary text.
constexpr size_t kShortestSecret = 8;
constexpr size_t kLongestSecret = 16 * common::kKiB;

std::string checked_secret(const ConfigTable& table, const std::string& key,
                           const std::string& source, std::string_view value,
                           const Surroundings& surroundings) {
  if (value.size() < kShortestSecret || value.size() > kLongestSecret) {
    table.fail(key, source + (value.empty() ? " is missing or empty" : " is too short or too long"),
               "Supply a secret of 8 bytes to 16 KiB.");
  }
  surroundings.require_unpassed(table, key, value);
  return std::string(value);
}

}  // namespace

std::string read_token(const ConfigTable& table, const Surroundings& surroundings) {
  const bool is_in_file = table.has("token_file");
  if (is_in_file == table.has("token_variable")) {
    if (is_in_file) {
      table.fail("token_file", "the token has two sources", "Keep one of them.");
    }
    return "";
  }
  const std::string key = is_in_file ? "token_file" : "token_variable";
  const std::string source = table.text(key);
  const std::string text =
      is_in_file ? surroundings.secret_in_file(table, key) : surroundings.variable(source);
  std::string token = checked_secret(table, key, source, common::trim(text), surroundings);
  if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    table.fail(key, source + " holds more than a token", "Leave only the token, on one line.");
  }
  return token;
}

common::Command read_command(const ConfigTable& table, const std::string& key,
                             const Surroundings& surroundings, std::vector<std::string>& secrets) {
  std::vector<std::string> shared;
  for (const std::string& path : table.texts("shares")) {
    shared.push_back(surroundings.path(table, "shares", path));
  }
  common::Command command = surroundings.command(
      table, key, table.has("directory") ? surroundings.trusted_path(table, "directory") : "/",
      shared);
  const auto set = [&](const std::string& name, const std::string& value) {
    std::erase_if(*command.variables,
                  [&](const auto& each) { return each.starts_with(name + "="); });
    command.variables->push_back(concat(name, "=", value));
  };
  if (const auto given = table.table("environment")) {
    for (const std::string& name : given->keys()) {
      set(name, *given->optional_text(name));
    }
  }
  for (const std::string& name : table.texts("secret_variables")) {
    secrets.push_back(checked_secret(table, "secret_variables", "the variable " + name,
                                     surroundings.variable(name), surroundings));
    set(name, secrets.back());
  }
  // What it prints there may hold its secrets, and would reach whoever reads the cell's output.
  command.descriptors.at(STDERR_FILENO) = common::kNullDevice;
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
