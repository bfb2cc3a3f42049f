#include "reference-sandbox/credentials/credential.h"

#include <openssl/sha.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/files.h"
#include "common/random.h"
#include "common/text.h"
#include "reference-sandbox/credentials/secret_source.h"
#include "reference-sandbox/egress/refusal.h"
#include "reference-sandbox/egress/rules/decide.h"

namespace credentials {
namespace {

using common::concat;
using common::ConfigTable;

constexpr size_t kMostCredentials = 64;

std::string text_like(const ConfigTable& table, const char* key, const char* pattern,
                      const char* remedy) {
  std::string text = table.text(key);
  if (!RE2::FullMatch(text, pattern)) {
    table.fail(key, concat("this will not do as \"", key, "\""), remedy);
  }
  return text;
}

egress::Endpoint read_destination(const ConfigTable& table, const egress::Policy& network) {
  auto host = egress::Host::parse(common::trim(table.text("host")));
  if (!host) {
    table.fail("host", "\"host\" is not one host",
               "write \"api.example.com\", with no scheme, port, path or \"*\"");
  }
  const auto port = table.integer("port", 1, UINT16_MAX).value_or(443);
  egress::Endpoint endpoint{std::move(*host), static_cast<uint16_t>(port)};
  try {
    if (egress::rule_for_tunnel(network, endpoint).tls == egress::TlsMode::kTunnel) {
      table.fail("host", "no secret can be added inside an opaque tunnel",
                 "write tls = \"terminate\" in the first rule for this host");
    }
  } catch (const egress::Refusal& refusal) {
    table.fail("host", concat("this credential could never be used: ", refusal.what()),
               "allow the host and port in a [[network.allow]] rule");
  }
  return endpoint;
}

std::vector<std::string> read_carrying_headers(const ConfigTable& table) {
  if (!table.has("headers")) {
    return {"authorization", "x-api-key"};
  }
  std::vector<std::string> headers = table.texts("headers");
  const auto is_name = [](const std::string& name) { return RE2::FullMatch(name, R"([\w-]+)"); };
  if (headers.empty() || !std::ranges::all_of(headers, is_name)) {
    table.fail("headers", "\"headers\" is not a list of header names",
               "write, for example, headers = [\"PRIVATE-TOKEN\"]");
  }
  return headers;
}

/// Agents remember which key their user has approved, so a project's handle stays the same. The
/// machine's id, which no cell is shown, keeps outsiders from working it out.
std::string handle_digits(const service::Startup& startup, const std::string& name) {
  constexpr size_t kBytes = 20;
  if (startup.text("workspace").empty()) {
    return common::random_hex(kBytes);
  }
  const std::string seed =
      common::join({"sandcell handle", common::try_read_file("/etc/machine-id").value_or(""),
                    startup.text("tenant"), startup.text("task"), name, startup.text("workspace")},
                   "\n");
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(seed.data()), seed.size(), digest.data());
  return common::to_hex({reinterpret_cast<const char*>(digest.data()), kBytes});
}

/// The dot ends any run of characters that could be taken for a real key after its prefix.
std::string mint_handle(const service::Startup& startup, const ConfigTable& table) {
  const std::string prefix = table.has("prefix")
                                 ? text_like(table, "prefix", R"([\w-]{1,16})",
                                             "use up to 16 letters, digits, \"_\" and \"-\"")
                                 : "";
  return concat(prefix, "h.sandcell.", handle_digits(startup, table.text("name")));
}

std::optional<std::chrono::milliseconds> read_time(const ConfigTable& table, const char* key) {
  const auto time = table.duration(key);
  if (time && (time->count() <= 0 || *time > std::chrono::days(30))) {
    table.fail(key, concat("\"", key, "\" is out of range"), "choose from \"1ms\" to \"30d\"");
  }
  return time;
}

std::optional<std::chrono::milliseconds> read_refresh(const ConfigTable& table) {
  if (!table.has("from_file") && !table.has("from_command")) {
    return std::nullopt;
  }
  return read_time(table, "refresh")
      .value_or(std::chrono::seconds(table.has("from_file") ? 1 : 300));
}

/// Of each group, only the first whose source is there counts.
std::vector<ConfigTable> chosen_tables(const service::Startup& startup) {
  const std::vector<ConfigTable> all = startup.policy().tables("credential");
  std::vector<ConfigTable> chosen;
  std::set<std::string> served;
  for (const ConfigTable& table : all) {
    const auto variable = source_variable(table);
    if (!table.has("group") ||
        ((!variable || !startup.surroundings().variable(*variable).empty()) &&
         served.insert(table.text("group")).second)) {
      chosen.push_back(table);
    }
  }
  for (const ConfigTable& table : all) {
    if (table.has("group") && !served.contains(table.text("group"))) {
      table.fail("group",
                 "there is no key to broker: " + source_variable(table).value() + " is not set",
                 concat("Export it, or add to a policy: [[credential]] with name = \"",
                        table.text("name"), "\" and from_file or from_command."));
    }
  }
  return chosen;
}

Credential read_terms(const service::Startup& startup, const ConfigTable& table,
                      const egress::Policy& network) {
  for (const char* key : {"secret", "value", "token"}) {
    if (table.has(key)) {
      table.fail(key, "a secret never stands in a policy", kSourceRemedy);
    }
  }
  table.allow_only({"name", "variable", "from_file", "from_variable", "from_command", "host",
                    "port", "methods", "paths", "headers", "prefix", "lifetime", "refresh",
                    "group"});
  for (const char* key : {"methods", "paths"}) {
    if (table.texts(key).empty()) {
      table.fail(key, concat("a credential needs \"", key, "\""),
                 R"(say what it is for, such as methods = ["POST"] and paths = ["/v1/*"])");
    }
  }
  if (std::ranges::any_of(table.texts("methods"), egress::is_echo_method)) {
    table.fail("methods", "this method sends the request back, secret and all", "remove it");
  }
  return {.name = text_like(table, "name", R"([\w.-]{1,63})",
                            "use up to 63 letters, digits, \".\", \"_\" and \"-\""),
          .variable = text_like(table, "variable", R"([A-Za-z_]\w{0,127})",
                                "name the variable for the handle, such as \"API_KEY\""),
          .handle = mint_handle(startup, table),
          .destination = read_destination(table, network),
          .methods = egress::read_methods(table),
          .paths = egress::read_paths(table),
          .headers = read_carrying_headers(table),
          .lifetime = read_time(table, "lifetime"),
          .refresh = read_refresh(table),
          .fetch = [&startup, table] { return fetch_secret(startup, table); }};
}

}  // namespace

std::vector<Credential> read_credentials(const service::Startup& startup,
                                         const egress::Policy& network) {
  const std::vector<ConfigTable> tables = chosen_tables(startup);
  std::vector<Credential> all;
  for (const ConfigTable& table : tables) {
    if (all.size() == kMostCredentials) {
      table.fail("name", "there are more than 64 credentials", "give the task only what it needs");
    }
    Credential next = read_terms(startup, table, network);
    for (const Credential& earlier : all) {
      if (earlier.name == next.name || earlier.variable == next.variable) {
        const char* key = earlier.name == next.name ? "name" : "variable";
        table.fail(key, concat("two credentials have this \"", key, "\""), "change one");
      }
    }
    all.push_back(std::move(next));
  }
  for (Credential& credential : all) {
    credential.secret = credential.fetch();
  }
  return all;
}

}  // namespace credentials
