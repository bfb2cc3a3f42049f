#include "reference-sandbox/credentials/secret_source.h"

#include <algorithm>

#include "common/files.h"
#include "common/text.h"
#include "reference-sandbox/service/host_helper.h"

namespace credentials {
namespace {

std::string source_key(const common::ConfigTable& table) {
  std::string found;
  for (const char* key : {"from_file", "from_variable", "from_command"}) {
    if (table.has(key) && !std::exchange(found, key).empty()) {
      table.fail(key, "the secret has two sources", kSourceRemedy);
    }
  }
  return found.empty() ? "variable" : found;
}

std::string secret_from_command(const service::Surroundings& host,
                                const common::ConfigTable& table) {
  constexpr const char* kKey = "from_command";
  common::Command command = host.command(table, kKey);
  command.variables = service::assignments(host.reach.safe_variables(host.variables));
  std::string output;
  try {
    output = service::output_of(command, common::kNullDevice, 4 * kLongestBrokeredSecret,
                                std::chrono::seconds(30));
  } catch (const common::Error& error) {
    table.fail(kKey, error.what(), "it must print the secret and exit with 0");
  }
  const std::string_view secret = common::trim(output);
  for (const std::string& word : command.words) {
    const std::string path = service::path_in_word(word);
    if (secret.size() >= kShortestBrokeredSecret && !path.empty() && host.reach.can_read(path) &&
        common::try_read_file(path).value_or("").find(secret) != std::string::npos) {
      table.fail(kKey, "the cell could read the secret in " + path,
                 "keep it out of the inputs and of every path that the cell is shown");
    }
  }
  return output;
}

}  // namespace

std::optional<std::string> source_variable(const common::ConfigTable& table) {
  const std::string key = source_key(table);
  return key.ends_with("variable") ? std::optional(table.text(key)) : std::nullopt;
}

std::string fetch_secret(const service::Startup& startup, const common::ConfigTable& table) {
  const service::Surroundings& host = startup.surroundings();
  const std::string key = source_key(table);
  if (key == "variable" && !host.variables.contains(table.text(key))) {
    table.fail(key, "the secret has no source, and " + table.text(key) + " is not set",
               common::concat("export it, or ", kSourceRemedy));
  }
  if (key == "from_variable" && !host.variables.contains(table.text(key))) {
    // Not quoted: it may be the secret itself, put here by mistake.
    table.fail(key, "the variable that \"from_variable\" names is not set",
               "export it before you start sandcell");
  }
  std::string secret(common::trim(key == "from_file"      ? host.secret_in_file(table, key)
                                  : key == "from_command" ? secret_from_command(host, table)
                                                          : host.variable(table.text(key))));
  if (secret.size() < kShortestBrokeredSecret || secret.size() > kLongestBrokeredSecret ||
      std::ranges::any_of(secret, [](char letter) { return letter <= ' ' || letter > '~'; })) {
    table.fail(key, "the secret is not one word of 8 to 8192 printable ASCII characters",
               "give the key alone, without \"Bearer\", a name or further lines");
  }
  if (startup.policy_text().find(secret) != std::string::npos) {
    table.fail(key, "the secret also stands in the policy", "remove it there, and replace it");
  }
  host.require_unpassed(table, key, secret);
  return secret;
}

}  // namespace credentials
