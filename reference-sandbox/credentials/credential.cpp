#include "reference-sandbox/credentials/credential.h"

#include <re2/re2.h>

#include <algorithm>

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

/// The dot ends any run of characters that could be taken for a real key after its prefix.
std::string mint_handle(const ConfigTable& table) {
  const std::string prefix = table.has("prefix")
                                 ? text_like(table, "prefix", R"([\w-]{1,16})",
                                             "use up to 16 letters, digits, \"_\" and \"-\"")
                                 : "";
  return concat(prefix, "h.sandcell.", common::random_hex(20));
}

std::chrono::milliseconds read_lifetime(const ConfigTable& table) {
  const auto lifetime = table.duration("lifetime").value_or(std::chrono::hours(1));
  if (lifetime.count() <= 0 || lifetime > std::chrono::days(30)) {
    table.fail("lifetime", "\"lifetime\" is out of range", "choose from \"1ms\" to \"30d\"");
  }
  return lifetime;
}

Credential read_terms(const ConfigTable& table, const egress::Policy& network) {
  for (const char* key : {"secret", "value", "token"}) {
    if (table.has(key)) {
      table.fail(key, "a secret never stands in a policy", kSourceRemedy);
    }
  }
  table.allow_only({"name", "variable", "from_file", "from_variable", "from_command", "host",
                    "port", "methods", "paths", "headers", "prefix", "lifetime"});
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
          .handle = mint_handle(table),
          .destination = read_destination(table, network),
          .methods = egress::read_methods(table),
          .paths = egress::read_paths(table),
          .headers = read_carrying_headers(table),
          .lifetime = read_lifetime(table)};
}

}  // namespace

std::vector<Credential> read_credentials(const service::Startup& startup,
                                         const egress::Policy& network) {
  const std::vector<ConfigTable> tables = startup.policy().tables("credential");
  std::vector<Credential> all;
  for (const ConfigTable& table : tables) {
    if (all.size() == kMostCredentials) {
      table.fail("name", "there are more than 64 credentials", "give the task only what it needs");
    }
    Credential next = read_terms(table, network);
    for (const Credential& earlier : all) {
      if (earlier.name == next.name || earlier.variable == next.variable) {
        const char* key = earlier.name == next.name ? "name" : "variable";
        table.fail(key, concat("two credentials have this \"", key, "\""), "change one");
      }
    }
    all.push_back(std::move(next));
  }
  for (size_t index = 0; index < all.size(); ++index) {
    all[index].secret = fetch_secret(startup, tables[index]);
  }
  return all;
}

}  // namespace credentials
