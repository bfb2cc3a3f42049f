#include "reference-sandbox/egress/rules/policy.h"

#include <algorithm>

#include "common/config_table.h"
#include "common/error.h"
#include "common/files.h"
#include "reference-sandbox/egress/tls/trust.h"

namespace egress {
namespace {

using common::concat;
using common::ConfigTable;

std::string in_quotes(std::string_view text) {
  return concat("\"", common::shorten(text, 80), "\"");
}

HostPattern read_host(const ConfigTable& table, std::string_view key, std::string_view text) {
  auto pattern = HostPattern::parse(common::trim(text));
  if (!pattern) {
    table.fail(key, concat(in_quotes(text), " is not a host"),
               "write \"example.com\", \"*.example.com\", \"192.0.2.1\" or \"[2001:db8::1]\", with "
               "no scheme, port or path, and international names in their xn-- form");
  }
  return std::move(*pattern);
}

std::vector<AddressRange> read_private_ranges(const ConfigTable& table) {
  std::vector<AddressRange> ranges;
  for (const std::string& text : table.texts("private_ranges")) {
    const auto range = AddressRange::parse(common::trim(text));
    if (!range) {
      table.fail("private_ranges", concat(in_quotes(text), " is not an address range"),
                 "write one address, or a range's first address and length: \"10.1.0.0/16\"");
    }
    ranges.push_back(*range);
  }
  return ranges;
}

uint64_t read_max_upload(const ConfigTable& table, uint64_t fallback) {
  const uint64_t limit = table.bytes("max_upload").value_or(fallback);
  if (limit > common::kGiB) {
    table.fail("max_upload", "\"max_upload\" is above 1 GiB",
               "lower it: an upload is held in memory while it is inspected");
  }
  return limit;
}

Rule read_rule(const ConfigTable& table, size_t number, uint64_t max_upload) {
  table.allow_only({"hosts", "ports", "methods", "paths", "tls", "private_ranges", "allow_secrets",
                    "max_upload"});
  if (!table.has("hosts")) {
    table.fail("hosts", "\"hosts\" is missing", "add hosts = [\"example.com\"]");
  }
  Rule rule{.number = number,
            .tls = table.choice("tls", TlsMode::kTerminate),
            .private_ranges = read_private_ranges(table),
            .max_upload = read_max_upload(table, max_upload)};
  for (const std::string& host : table.texts("hosts")) {
    rule.hosts.push_back(read_host(table, "hosts", host));
  }
  for (const int64_t port :
       table.has("ports") ? table.integers("ports", 1, UINT16_MAX) : std::vector<int64_t>{443}) {
    rule.ports.push_back(static_cast<uint16_t>(port));
  }
  if (table.has("methods")) {
    rule.methods = read_methods(table);
  }
  if (table.has("paths")) {
    rule.paths = read_paths(table);
  }
  for (const std::string& kind : table.texts("allow_secrets")) {
    if (!rule.allowed_secrets.add(kind)) {
      table.fail("allow_secrets", concat("unknown kind of secret ", in_quotes(kind)),
                 common::suggest(kind, inspection::SecretKinds::all_names()));
    }
  }
  for (const char* key : {"methods", "paths", "max_upload"}) {
    if (rule.tls == TlsMode::kTunnel && table.has(key)) {
      table.fail(key, concat(in_quotes(key), " cannot be enforced inside an opaque tunnel"),
                 "write tls = \"terminate\", or remove it");
    }
  }
  return rule;
}

void read_deny_list(const ConfigTable& network, Policy& policy) {
  for (const std::string& entry : network.texts("deny")) {
    const std::string_view text = common::trim(entry);
    const auto host = Host::parse(text);
    if (const auto range = AddressRange::parse(host ? host->name() : text)) {
      policy.denied_ranges.push_back(*range);
    } else {
      policy.denied_hosts.push_back(read_host(network, "deny", text));
    }
  }
}

Timeouts read_timeouts(const ConfigTable& table) {
  table.allow_only({"head", "body", "connect", "idle"});
  const auto read = [&](std::string_view key, std::chrono::milliseconds fallback) {
    const auto value = table.duration(key).value_or(fallback);
    if (value.count() <= 0 || value > std::chrono::hours(24)) {
      table.fail(key, concat(in_quotes(key), " is out of range"), "choose from \"1ms\" to \"24h\"");
    }
    return value;
  };
  const Timeouts usual;
  return {read("head", usual.head), read("body", usual.body), read("connect", usual.connect),
          read("idle", usual.idle)};
}

BudgetLimits read_budget(const ConfigTable& table) {
  table.allow_only({"requests", "upload", "download", "events"});
  const BudgetLimits usual;
  const auto requests = table.integer("requests", 0, INT64_MAX);
  return {requests ? static_cast<uint64_t>(*requests) : usual.requests,
          table.bytes("upload").value_or(usual.upload),
          table.bytes("download").value_or(usual.download),
          table.bytes("events").value_or(usual.events)};
}

std::string read_upstream_roots(const ConfigTable& network) {
  const std::filesystem::path path =
      network.directory_of("upstream_ca") / network.text("upstream_ca");
  try {
    return only_certificates(common::read_user_text(path, 4 * common::kMiB));
  } catch (const common::Error& error) {
    network.fail("upstream_ca", concat("cannot use \"upstream_ca\": ", error.what()),
                 "name a readable file of PEM certificates");
  }
}

void read_quarantine(const ConfigTable& top, const ConfigTable& network, Policy& policy) {
  policy.max_quarantined = network.bytes("max_quarantined").value_or(policy.max_quarantined);
  if (policy.max_quarantined > 4 * common::kGiB) {
    network.fail("max_quarantined", "\"max_quarantined\" is above 4 GiB",
                 "lower it: a download is held in memory while it is vetted");
  }
  if (const auto artifacts = top.table("artifacts")) {
    for (const std::string& host : artifacts->texts("quarantine")) {
      policy.quarantined_hosts.push_back(read_host(*artifacts, "quarantine", host));
    }
  }
}

}  // namespace

std::vector<std::string> read_methods(const ConfigTable& table) {
  std::vector<std::string> methods = table.texts("methods");
  for (const std::string& method : methods) {
    if (method.empty() || method == "CONNECT" ||
        method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-") != std::string::npos) {
      table.fail("methods", concat(in_quotes(method), " is not a method that a rule can name"),
                 "write methods in capitals, such as \"GET\"; CONNECT needs no entry");
    }
  }
  return methods;
}

std::vector<std::string> read_paths(const ConfigTable& table) {
  std::vector<std::string> paths = table.texts("paths");
  for (const std::string& path : paths) {
    if (!path.starts_with('/') || std::ranges::count(path, '*') > 1 ||
        path.find_first_of("?#") != std::string::npos) {
      table.fail("paths", concat(in_quotes(path), " is not a path pattern"),
                 R"(write "/exact/path", "/prefix/*" or "/prefix/*/end", without a query)");
    }
  }
  return paths;
}

Policy Policy::parse(std::string_view text, const std::filesystem::path& file,
                     const std::map<std::string, std::string>& variables) {
  const ConfigTable top = ConfigTable::parse_stack(text, file.native());
  const auto network = top.table("network");
  if (!network) {
    top.fail("network", "there is no [network] table", "add one, or run without the proxy");
  }
  network->allow_only({"allow", "deny", "upstream_ca", "max_upload", "max_connections", "events",
                       "timeouts", "budget", "max_quarantined", "upstream_proxy", "no_proxy"});
  Policy policy;
  policy.upstream_proxy = UpstreamProxy::read(*network, variables);
  const uint64_t max_upload = read_max_upload(*network, 64 * common::kMiB);
  for (const ConfigTable& table : network->tables("allow")) {
    policy.rules.push_back(read_rule(table, policy.rules.size() + 1, max_upload));
  }
  read_deny_list(*network, policy);
  if (network->has("upstream_ca")) {
    policy.upstream_roots = read_upstream_roots(*network);
  }
  if (network->has("events")) {
    policy.events = network->directory_of("events") / network->text("events");
  }
  policy.max_connections =
      network->integer("max_connections", 1, 16384).value_or(policy.max_connections);
  if (const auto table = network->table("timeouts")) {
    policy.timeouts = read_timeouts(*table);
  }
  if (const auto table = network->table("budget")) {
    policy.budget = read_budget(*table);
  }
  read_quarantine(top, *network, policy);
  return policy;
}

bool Policy::uses(TlsMode mode) const {
  return std::ranges::any_of(
      rules, [mode](const Rule& rule) { return rule.tls == mode && !rule.hosts.empty(); });
}

}  // namespace egress
